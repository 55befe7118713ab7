#include "files/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "files/input_file.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "isa/text.h"

namespace npusim::inline files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kVersionBytes = 2;

/// By DType. NumPy has no bfloat16, and saves that of ml_dtypes as two opaque bytes.
constexpr std::array<std::string_view, kDTypeCount> kTypeCodes{"i1", "u1", "i2", "u2", "i4", "u4",
                                                               "i8", "u8", "f2", "V2", "f4", "f8"};

struct Header {
  DType type{};
  bool big_endian = false;
  bool column_major = false;
  Shape shape{};
};

[[noreturn]] void fail_damaged(std::string_view dictionary, std::string_view key) {
  throw InputError(
      fmt::format("the .npy header has no valid '{}': {}", key, excerpt(trimmed(dictionary))));
}

/// The text from a key's value on, in the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  const std::string_view value =
      colon == std::string_view::npos ? "" : trimmed(dictionary.substr(colon + 1));
  if (value.empty()) {
    fail_damaged(dictionary, key);
  }
  return value;
}

[[noreturn]] void fail_unsupported(std::string_view code) {
  constexpr std::array<std::pair<char, std::string_view>, 8> kKinds{{{'c', "complex numbers"},
                                                                     {'f', "extended floats"},
                                                                     {'O', "Python objects"},
                                                                     {'U', "strings"},
                                                                     {'S', "strings"},
                                                                     {'M', "dates"},
                                                                     {'m', "durations"},
                                                                     {'[', "records"}}};
  const auto* kind = std::ranges::find_if(
      kKinds, [&](const auto& candidate) { return code.starts_with(candidate.first); });
  throw InputError(fmt::format(
      "the array holds {} (NumPy type {}); convert it with astype() to integers or to floats of "
      "at most 64 bits",
      kind == kKinds.end() ? "an unknown type" : kind->second, excerpt(code)));
}

Header parse_header(std::string_view dictionary, std::optional<DType> wanted) {
  Header header;
  std::string_view code = value_of(dictionary, "descr");
  if (code.starts_with('[')) {
    fail_unsupported(code.substr(0, code.find(']') + 1));
  }
  code = code.substr(1, code.find(code.front(), 1) - 1);
  header.big_endian = code.starts_with('>');
  code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
  // NumPy also reads a type's name.
  for (size_t type = 0; type < kTypeCodes.size(); ++type) {
    code = code == name_of(static_cast<DType>(type)) ? kTypeCodes[type] : code;
  }
  const auto* known = std::ranges::find(kTypeCodes, code);
  if (known == kTypeCodes.end() && code != "b1") {
    fail_unsupported(code);
  }
  header.type =
      code == "b1" ? type_for_booleans(wanted) : static_cast<DType>(known - kTypeCodes.begin());

  const std::string_view order = value_of(dictionary, "fortran_order");
  header.column_major = order.starts_with("True");
  if (!header.column_major && !order.starts_with("False")) {
    fail_damaged(dictionary, "fortran_order");
  }

  const std::string_view tuple = value_of(dictionary, "shape");
  std::string shape(tuple.substr(0, tuple.find(')') + 1));
  std::erase(shape, 'L');  // Python 2 marked its long integers.
  header.shape = parse_shape(shape);
  return header;
}

template <size_t kBytes>
void swap_bytes(std::span<std::byte> bytes) {
  for (size_t at = 0; at < bytes.size(); at += kBytes) {
    std::reverse(&bytes[at], &bytes[at] + kBytes);
  }
}

/// Reverses the order of the axes, in tiles of the first and the last so that both sides stay in
/// the cache.
template <class T>
void to_row_major(const T* from, T* to, const Shape& shape) {
  constexpr int64_t kTile = 16;
  const int64_t rows = shape.front();
  const int64_t columns = shape.back();
  const int64_t planes = element_count(shape) / (rows * columns);
  for (int64_t plane = 0; plane < planes; ++plane) {
    int64_t source_plane = 0;
    int64_t rest = plane;
    for (size_t axis = shape.size() - 2; axis > 0; --axis) {
      source_plane = source_plane * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    for (int64_t first = 0; first < columns; first += kTile) {
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = first; column < std::min(first + kTile, columns); ++column) {
          to[(row * planes + plane) * columns + column] =
              from[(column * planes + source_plane) * rows + row];
        }
      }
    }
  }
}

Tensor to_host_layout(Tensor data, const Header& header) {
  data = header.big_endian ? data.clone() : data.aligned();
  return visit_type(data.type(), [&](auto type) {
    using T = StorageOf<type()>;
    if (header.big_endian) {
      swap_bytes<sizeof(T)>(data.bytes());
    }
    if (!header.column_major || data.shape().size() < 2 || data.elements() == 0) {
      return data;
    }
    Tensor result(data.type(), data.shape());
    to_row_major(data.as<T>().data(), result.as<T>().data(), data.shape());
    return result;
  });
}

}  // namespace

bool is_npy(const Tensor& file) { return as_text(file).starts_with(kMagic); }

Tensor decode_npy(const Tensor& file, std::optional<DType> wanted) {
  const std::string_view text = as_text(file);
  if (!is_npy(file)) {
    throw InputError(text.empty() ? "the file is empty"
                     : text.starts_with("PK")
                         ? "this is a zip archive; name it .npz"
                         : "this is no .npy file; name raw data .bin, and text .txt");
  }
  size_t offset = kMagic.size();
  const auto take = [&](size_t count) {
    if (count > text.size() - offset) {
      throw InputError("the file is cut short in its .npy header");
    }
    return text.substr(std::exchange(offset, offset + count), count);
  };
  const int version = static_cast<unsigned char>(take(kVersionBytes).front());
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("this is .npy version {}, but 1 to 3 are known", version));
  }
  const std::string_view length_field = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  Header header = parse_header(take(length), wanted);
  if (wanted == DType::bf16 && (header.type == DType::u16 || header.type == DType::i16)) {
    header.type = DType::bf16;
  }

  const size_t needed = tensor_bytes(header.type, header.shape);
  if (const size_t present = text.size() - offset; present != needed) {
    throw InputError(fmt::format(
        "{}: {} of shape {} takes {} bytes, but {} follow the header",
        present < needed ? "the file is cut short" : "the file holds more than one array",
        name_of(header.type), format_shape(header.shape), needed, present));
  }
  return to_host_layout(file.view(header.type, header.shape, offset), header);
}

std::string npy_header(const Tensor& tensor) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPrefixBytes = kMagic.size() + kVersionBytes + sizeof(uint16_t);
  std::string dictionary = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
      size_of(tensor.type()) == 1 ? '|' : '<', kTypeCodes.at(static_cast<size_t>(tensor.type())),
      fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  dictionary.append(kAlignment - 1 - (kPrefixBytes + dictionary.size()) % kAlignment, ' ');
  dictionary += '\n';
  return std::string(kMagic) +
         std::string{1, 0, static_cast<char>(dictionary.size()),
                     static_cast<char>(dictionary.size() >> 8)} +
         dictionary;
}

}  // namespace npusim::inline files
