#include "sources/arguments.h"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>

#include "isa/errors.h"
#include "isa/lists.h"
#include "isa/literals.h"
#include "isa/numbers.h"
#include "kernels/operator.h"

namespace npusim::sources {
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

uint64_t value_of(const Argument& argument, const Parameters& lowered, const Parameters& given,
                  const Shape& shape) {
  if (!takes_parameter(argument)) {
    return whole_number(argument, measure(argument, shape));
  }
  for (const Parameters* parameters : {&lowered, &given}) {
    if (const std::string* text = find_parameter(*parameters, argument.name)) {
      return parse_argument(argument, *text, shape.size());
    }
  }
  if (!argument.fallback) {
    throw InputError(fmt::format("parameter '{0}' is missing; give -p {0}=VALUE", argument.name));
  }
  if (argument.source == Argument::Source::axes && *argument.fallback >> shape.size() != 0) {
    throw InputError(fmt::format("the program's own '{0}' do not fit shape {1}; give -p {0}=AXES",
                                 argument.name, format_shape(shape)));
  }
  return *argument.fallback;
}

}  // namespace

bool names_tiling(std::string_view tensor) { return boost::icontains(tensor, "tiling"); }
bool names_workspace(std::string_view tensor) { return boost::icontains(tensor, "workspace"); }
bool is_auxiliary(std::string_view tensor) {
  return names_tiling(tensor) || names_workspace(tensor);
}

uint64_t parse_argument(const Argument& argument, const std::string& text, size_t rank) {
  if (argument.source == Argument::Source::axes) {
    return ParameterValues{{{argument.name, text}}}.axes(argument.name, static_cast<int>(rank));
  }
  return at_place("parameter '" + argument.name + "'",
                  [&] { return parse_value(argument.type, text); });
}

std::vector<uint64_t> bind_arguments(const Program& program, const Parameters& lowered,
                                     const Parameters& given,
                                     const std::function<Shape(BufferId)>& shape_of) {
  return mapped(program.arguments, [&](const Argument& argument) {
    const bool has_tensor = argument.source != Argument::Source::user;
    return value_of(argument, lowered, given, has_tensor ? shape_of(argument.tensor) : Shape{});
  });
}

}  // namespace npusim::sources
