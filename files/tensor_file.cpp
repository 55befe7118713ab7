#include "files/tensor_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <ranges>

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

enum class Encoding : uint8_t { npy, npz, safetensors, raw, text };

struct Format {
  std::string_view extension;
  Encoding encoding;
  char separator = ' ';

  [[nodiscard]] bool is_typed() const { return encoding < Encoding::raw; }
};

constexpr std::array<Format, 10> kFormats{{
    {".npy", Encoding::npy},
    {".npz", Encoding::npz},
    {".safetensors", Encoding::safetensors},
    {".bin", Encoding::raw},
    {".dat", Encoding::raw},
    {".raw", Encoding::raw},
    {".txt", Encoding::text},
    {".csv", Encoding::text, ','},
    {".tsv", Encoding::text, '\t'},
    {"", Encoding::npy},
}};

const Format& format_of(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().native());
  const auto* format = std::ranges::find(kFormats, extension, &Format::extension);
  if (format == kFormats.end()) {
    const auto valid = names_in(std::span(kFormats).first(kFormats.size() - 1), &Format::extension);
    throw InputError(path + ": " + unknown_name("tensor file extension", extension, valid));
  }
  return *format;
}

constexpr std::array<std::string_view, 2> kArchiveExtensions{".npz", ".safetensors"};
constexpr std::array<std::string_view, 2> kTorchExtensions{".pt", ".pth"};

bool has_extension(const std::string& path, std::span<const std::string_view> extensions) {
  const std::string name = lower_case(path);
  return std::ranges::any_of(extensions, [&](auto ending) { return name.ends_with(ending); });
}

/// By its name, or by the pickle that torch.save puts first in a zip archive.
bool is_from_torch(const Tensor& file, const std::string& path) {
  const std::string_view start = as_text(file).substr(0, 512);
  return has_extension(path, kTorchExtensions) ||
         (start.starts_with("PK\3\4") && start.find("/data.pkl") != std::string_view::npos);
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
  for (const auto extension : std::array{kArchiveExtensions, kTorchExtensions} | std::views::join) {
    const size_t at = lower.find(std::string(extension) + ':');
    if (at != std::string::npos && !key) {
      file = path.substr(0, at + extension.size());
      key = path.substr(file.size() + 1);
    }
  }
  const std::string_view name = std::string_view(lower).substr(0, file.size());
  is_archive = has_extension(file, kArchiveExtensions);
  is_typed = is_archive || name.ends_with(".npy");
  is_raw = std::ranges::any_of(kFormats, [&](const Format& format) {
    return format.encoding == Encoding::raw && name.ends_with(format.extension);
  });
}

Tensor decode_tensor(const Tensor& file, const std::string& path, const TensorHint& hint,
                     const std::string& name) {
  const TensorPath parts(path);
  if (is_from_torch(file, parts.file)) {
    refuse_pickle(parts.file, name);
  }
  const Format& format = is_npy(file) && !parts.key ? kFormats.front() : format_of(parts.file);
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
  if (has_extension(file, kTorchExtensions)) {
    throw InputError(file +
                     ": npusim writes no pickles; PyTorch reads a .safetensors file with "
                     "safetensors.torch.load_file");
  }
  format_of(file);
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
    case Encoding::text: print_text_tensor(file.stream(), only, format.separator); break;
  }
  file.finish();
}

}  // namespace npusim::inline files
