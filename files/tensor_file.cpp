#include "files/tensor_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "files/input_file.h"
#include "files/npy.h"
#include "files/text_tensor.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/text.h"

namespace npusim::inline files {
namespace {

enum class Encoding : uint8_t { npy, raw, text };

struct Format {
  std::string_view extension;
  Encoding encoding;
  char separator = ' ';
};

constexpr std::array<Format, 8> kFormats{{
    {".npy", Encoding::npy},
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

Tensor decode_tensor(const Tensor& file, const std::string& path, const TensorHint& hint) {
  const Format& format = is_npy(file) ? kFormats.front() : format_of(path);
  if (format.encoding != Encoding::npy && !hint.type) {
    throw InputError(path + ": only a .npy file tells its data type, so give the tensor's type");
  }
  if (format.encoding == Encoding::text) {
    return parse_text_tensor(as_text(file), path, *hint.type, hint.shape);
  }
  return at_place(path, [&] {
    return format.encoding == Encoding::npy ? decode_npy(file, hint.type)
                                            : decode_raw(file, format, *hint.type, hint.shape);
  });
}

Tensor read_tensor(const std::string& path, const TensorHint& hint) {
  Tensor tensor = decode_tensor(read_bytes(path), path, hint);
  load_pages(tensor);
  return tensor;
}

OutputFile create_tensor_file(const std::string& path) {
  format_of(path);
  return OutputFile(path);
}

void write_tensor(OutputFile& file, const Tensor& tensor) {
  const Format& format = format_of(file.path());
  if (format.encoding == Encoding::npy) {
    file.stream() << npy_header(tensor);
  }
  if (format.encoding == Encoding::text) {
    print_text_tensor(file.stream(), tensor, format.separator);
  } else {
    file.write(tensor.bytes());
  }
  file.finish();
}

void write_tensor(const std::string& path, const Tensor& tensor) {
  OutputFile file = create_tensor_file(path);
  write_tensor(file, tensor);
  file.commit();
}

}  // namespace npusim::inline files
