#include <algorithm>
#include <string>
#include <vector>

#include "files/text_tensor.h"
#include "isa/literals.h"
#include "isa/text.h"

namespace npusim::inline files {

void print_text_tensor(std::ostream& out, const Tensor& tensor, char separator) {
  const int64_t columns = tensor.shape().size() < 2 ? 1 : tensor.shape().back();
  // The shortest text of a 16-bit float takes a search, so each is found once.
  const bool is_half = is_float(tensor.type()) && size_of(tensor.type()) == 2;
  std::vector<std::string> halves(is_half ? 1 << 16 : 0);
  // Two columns of whole numbers must not look like one with a comma in it.
  const std::string between = separator == ',' && columns == 2 ? ", " : std::string(1, separator);
  // Nor must a first 0 look like the start of an index.
  const bool is_whole = !is_float(tensor.type());
  if (is_whole && separator != ' ' && columns > 1 && tensor.elements() > columns &&
      tensor.bits_at(0) == 0 && (tensor.bits_at(1) == 1 || tensor.bits_at(columns) == 1)) {
    out << '+';
  }
  // Nor whole numbers above fractions like a header.
  const auto text_at = [&](int64_t at) { return format_value(tensor.type(), tensor.bits_at(at)); };
  const bool needs_point = !is_whole && columns > 1 && tensor.elements() > columns &&
                           std::ranges::all_of(text_at(0), is_digit) &&
                           text_at(columns).find('.') != std::string::npos;
  for (int64_t index = 0; index < tensor.elements(); ++index) {
    const uint64_t bits = tensor.bits_at(index);
    if (is_half && halves[bits].empty()) {
      halves[bits] = format_value(tensor.type(), bits);
    }
    out << (is_half ? halves[bits] : format_value(tensor.type(), bits))
        << (index == 0 && (needs_point || (bits == 0 && !is_whole)) ? ".0" : "")
        << ((index + 1) % columns == 0 ? std::string_view("\n") : between);
  }
}

}  // namespace npusim::inline files
