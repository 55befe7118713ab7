#include "files/tensor_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "files/archives.h"
#include "files/input_file.h"
#include "files/npy.h"
#include "files/text_tensor.h"
#include "isa/errors.h"
#include "isa/lists.h"
#include "isa/literals.h"
#include "isa/text.h"

namespace npusim::inline files {
namespace {

enum class Encoding : uint8_t { npy, npz, safetensors, pickle, raw, text };

struct Format {
  std::string_view extension;
  Encoding encoding;
  char separator = ' ';

  [[nodiscard]] bool is_typed() const { return encoding < Encoding::raw; }
  [[nodiscard]] bool is_archive() const { return is_typed() && encoding != Encoding::npy; }
};

constexpr std::array<Format, 12> kFormats{{
    {".npy", Encoding::npy},
    {".npz", Encoding::npz},
    {".safetensors", Encoding::safetensors},
    {".bin", Encoding::raw},
    {".dat", Encoding::raw},
    {".raw", Encoding::raw},
    {".txt", Encoding::text},
    {".csv", Encoding::text, ','},
    {".tsv", Encoding::text, '\t'},
    // No message offers these.
    {"", Encoding::npy},
    {".pt", Encoding::pickle},
    {".pth", Encoding::pickle},
}};

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().native());
}

const Format* find_format(const std::string& path) {
  const auto* format = std::ranges::find(kFormats, extension_of(path), &Format::extension);
  return format == kFormats.end() ? nullptr : format;
}

const Format& format_of(const std::string& path) {
  const Format* format = find_format(path);
  if (format == nullptr) {
    const auto* unnamed = std::ranges::find(kFormats, "", &Format::extension);
    const auto valid = names_in(std::span(kFormats.begin(), unnamed), &Format::extension);
    throw InputError(path + ": " +
                     unknown_name("tensor file extension", extension_of(path), valid));
  }
  return *format;
}

/// By the pickle that torch.save puts first in a zip archive.
bool is_from_torch(const Tensor& file) {
  const std::string_view start = as_text(file).substr(0, 512);
  return start.starts_with("PK\3\4") && start.find("/data.pkl") != std::string_view::npos;
}

[[noreturn]] void refuse_pickle(const std::string& path, const std::string& name) {
  const auto quoted = [](const std::string& word) {
    return "'" + boost::replace_all_copy(word, "'", "'\\''") + "'";
  };
  throw InputError(fmt::format(
      "{}: PyTorch's files are pickles, which can run code, so npusim does not read them; convert "
      "it with\n"
      "  python -c \"import sys, torch, safetensors.torch as s; f, n = sys.argv[1:]; "
      "t = torch.load(f, 'cpu', weights_only=True); t = t if isinstance(t, dict) else {{n: t}}; "
      "s.save_file({{k: v.detach().contiguous().clone() for k, v in t.items()}}, f + "
      "'.safetensors')\" {} {}",
      path, quoted(path), quoted(name)));
}

size_t choose_key(const std::vector<std::string>& keys, const TensorPath& path,
                  const std::string& name) {
  const auto found = std::ranges::find(keys, path.key.value_or(name));
  if (found != keys.end()) {
    return found - keys.begin();
  }
  // What numpy.savez calls an array that was given no name.
  if (!path.key && keys == std::vector<std::string>{"arr_0"}) {
    return 0;
  }
  const auto shown = names_in(
      keys, [](const std::string& key) { return std::string(trimmed(excerpt(key), "'")); });
  throw InputError(unknown_name("key", path.key.value_or(name), shown) +
                   (path.key ? "" : "\n  hint: choose one with FILE:KEY"));
}

/// People name both raw data and columns of numbers .dat.
bool looks_like_numbers(std::string_view text) {
  const std::string_view start = text.substr(0, 4096);
  return start.find_first_not_of("0123456789+-.eE,; \t\r\n") == std::string_view::npos &&
         start.find_first_of("\n ,") != std::string_view::npos && start.size() >= 4 &&
         std::ranges::any_of(start, is_digit);
}

Tensor decode_raw(const Tensor& file, const Format& format, DType type,
                  const std::optional<Shape>& shape) {
  const int64_t size = file.elements();
  if (format.extension == ".dat" && looks_like_numbers(as_text(file))) {
    throw InputError("this looks like text, but .dat means raw bytes; name it .txt, or else .bin");
  }
  if (shape && tensor_bytes(type, *shape) != size) {
    throw InputError(fmt::format("{} of shape {} takes {} bytes, but the file has {}",
                                 name_of(type), format_shape(*shape), tensor_bytes(type, *shape),
                                 size));
  }
  if (size == 0 && !shape) {
    throw InputError("the file is empty");
  }
  if (size % size_of(type) != 0) {
    throw InputError(
        fmt::format("{} bytes are no whole number of {} elements", size, name_of(type)));
  }
  return file.view(type, shape.value_or(Shape{size / size_of(type)}));
}

}  // namespace

TensorPath::TensorPath(const std::string& path) : file(path) {
  const std::string lower = lower_case(path);
  for (const Format& format : kFormats) {
    const size_t at = lower.find(std::string(format.extension) + ':');
    if (format.is_archive() && at != std::string::npos && !key) {
      file = path.substr(0, at + format.extension.size());
      key = path.substr(file.size() + 1);
    }
  }
  if (const Format* format = find_format(file); format != nullptr && !format->extension.empty()) {
    is_archive = format->is_archive();
    is_typed = format->is_typed();
    is_raw = format->encoding == Encoding::raw;
  }
}

Tensor decode_tensor(const Tensor& file, const std::string& path, const TensorHint& hint,
                     const std::string& name) {
  const TensorPath parts(path);
  const Format& format = is_npy(file) && !parts.key ? kFormats.front()
                         : is_from_torch(file)      ? kFormats.back()
                                                    : format_of(parts.file);
  if (format.encoding == Encoding::pickle) {
    refuse_pickle(parts.file, name);
  }
  if (!format.is_typed() && !hint.type) {
    throw InputError(path + ": such a file does not tell its data type, so give the tensor's type");
  }
  if (format.encoding == Encoding::text) {
    return parse_text_tensor(as_text(file), path, *hint.type, hint.shape);
  }
  const auto choose = [&](const std::vector<std::string>& keys) {
    return choose_key(keys, parts, name);
  };
  return at_place(parts.file, [&] {
    switch (format.encoding) {
      case Encoding::npy: return decode_npy(file, hint.type);
      case Encoding::npz: return decode_npz(file, choose, hint.type);
      case Encoding::safetensors: return decode_safetensors(file, choose, hint.type);
      default: return decode_raw(file, format, *hint.type, hint.shape);
    }
  });
}

OutputFile create_tensor_file(const std::string& path) {
  const std::string file = TensorPath(path).file;
  if (format_of(file).encoding == Encoding::pickle) {
    throw InputError(file +
                     ": npusim writes no pickles; PyTorch reads a .safetensors file with "
                     "safetensors.torch.load_file");
  }
  return OutputFile(file);
}

void write_tensors(OutputFile& file, const NamedTensors& tensors) {
  const Format& format = format_of(file.path());
  const Tensor& only = tensors.front().second;
  switch (format.encoding) {
    case Encoding::npy: file.stream() << npy_header(only) << as_text(only); break;
    case Encoding::npz: print_npz(file.stream(), tensors); break;
    case Encoding::safetensors: print_safetensors(file.stream(), tensors); break;
    case Encoding::raw: file.stream() << as_text(only); break;
    default: print_text_tensor(file.stream(), only, format.separator); break;
  }
  file.finish();
}

}  // namespace npusim::inline files
