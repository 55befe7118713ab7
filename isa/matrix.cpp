#include "isa/matrix.h"

#include <fmt/format.h>

#include <algorithm>

#include "isa/errors.h"
#include "isa/text.h"

namespace npusim {
namespace {

std::string_view name_of(FactorType type) {
  return type == FactorType::i4     ? "i4"
         : type == FactorType::hf32 ? "hf32"
                                    : suffix_of(stored_type(type));
}

FactorType parse_factor_type(std::string_view text) {
  return text == "i4"     ? FactorType::i4
         : text == "hf32" ? FactorType::hf32
                          : factor_type(parse_dtype(text));
}

}  // namespace

std::string name_of(const ProductTypes& types) {
  return types.left == types.right
             ? fmt::format("{}>{}", name_of(types.left), suffix_of(types.result))
             : fmt::format("{}*{}>{}", name_of(types.left), name_of(types.right),
                           suffix_of(types.result));
}

std::vector<ProductTypes> parse_product_types(std::string_view text) {
  const std::vector<std::string> sides = split_items(text, ">");
  const std::vector<std::string> factors = split_items(sides.front(), "*");
  if (sides.size() != 2 || factors.size() > 2) {
    throw InputError(fmt::format("'{}' is no product; write it as 'f16>f32' or 'u8*i8>i32'", text));
  }
  std::vector<ProductTypes> all;
  for (const std::string& left : split_items(factors.front(), "|")) {
    for (const std::string& right : split_items(factors.back(), "|")) {
      for (const std::string& result : split_items(sides.back(), "|")) {
        all.push_back({parse_factor_type(left), parse_factor_type(right), parse_dtype(result)});
      }
    }
  }
  return all;
}

const ProductRate* MatrixUnit::rate_of(Opcode opcode, const ProductTypes& types) const {
  const auto found = std::ranges::find_if(rates, [&](const ProductRate& rate) {
    return rate.opcode == opcode && std::ranges::count(rate.types, types) != 0;
  });
  return found == rates.end() ? nullptr : &*found;
}

}  // namespace npusim
