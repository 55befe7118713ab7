#include <fmt/format.h>

#include "api/binding.h"
#include "isa/errors.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "kernels/operator.h"

namespace npusim::api {
namespace {

uint64_t whole_number(const Argument& argument, int64_t value) {
  const uint64_t bits = convert(argument.type, DType::i64, to_register(value));
  if (convert(DType::i64, argument.type, bits) != to_register(value)) {
    throw InputError(fmt::format("argument '{}' is {}, which cannot hold {}", argument.name,
                                 name_of(argument.type), value));
  }
  return bits;
}

int64_t measure(const Argument& argument, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  if (argument.source == Argument::Source::elements) {
    return element_count(shape);
  }
  if (argument.source == Argument::Source::rank) {
    return rank;
  }
  const int64_t axis = argument.axis < 0 ? argument.axis + rank : argument.axis;
  return axis >= 0 && axis < rank ? shape[static_cast<size_t>(axis)] : 1;
}

uint64_t parse(const Argument& argument, const std::string& text, const Bound& bound) {
  if (argument.source == Argument::Source::axes) {
    const auto rank = static_cast<int>(bound.tensors[argument.tensor].shape.value().size());
    return npusim::Parameters{{{argument.name, text}}}.axes(argument.name, rank);
  }
  try {
    return parse_value(argument.type, text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("parameter '{}': {}", argument.name, error.what()));
  }
}

uint64_t value_of(const Argument& argument, const Request& request, const Lowered& lowered,
                  const Bound& bound) {
  if (argument.source != Argument::Source::user && argument.source != Argument::Source::axes) {
    return whole_number(argument, measure(argument, bound.tensors[argument.tensor].shape.value()));
  }
  for (const Parameters* parameters : {&lowered.parameters, &request.parameters}) {
    if (const std::string* text = find_parameter(*parameters, argument.name)) {
      return parse(argument, *text, bound);
    }
  }
  if (!argument.fallback) {
    throw InputError(fmt::format("parameter '{0}' is missing; give -p {0}=VALUE", argument.name));
  }
  return *argument.fallback;
}

}  // namespace

std::vector<uint64_t> bind_arguments(const Request& request, const Lowered& lowered,
                                     const Bound& bound) {
  std::vector<uint64_t> values;
  for (const Argument& argument : lowered.program->arguments) {
    values.push_back(value_of(argument, request, lowered, bound));
  }
  return values;
}

}  // namespace npusim::api
