#include "kernels/operator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "isa/errors.h"
#include "isa/lists.h"
#include "kernels/builtin.h"

namespace npusim {
namespace {

struct Registry {
  std::mutex mutex;
  /// A deque keeps references valid as it grows.
  std::deque<Operator> all{
      vadd_operator(),     reverse_operator(),   absadd_operator(), split_sub_concat_operator(),
      matmul_operator(),   attention_operator(), relu_operator(),   concat_operator(),
      ceil_add_operator(), rpn_operator()};
};

Registry& registry() {
  static Registry instance;
  return instance;
}

void check_input(const Operator& of, const Chip& chip, const std::string& name,
                 const TensorType& input) {
  element_count(input.shape);
  const auto is_valid = [&](DType type) {
    const bool is_lacking =
        contains(kVectorTypes, type) && chip.support(Opcode::copy, type) == Support::missing;
    return contains(of.types_on ? of.types_on(chip) : of.types, type) && !is_lacking;
  };
  if (is_valid(input.type)) {
    return;
  }
  const auto valid = types_where(is_valid);
  if (valid.empty()) {
    throw InputError(fmt::format("the chip {} lacks the unit that {} needs", chip.name, of.name));
  }
  const std::string lack = contains(of.types, input.type) ? ", which " + chip.name + " lacks" : "";
  throw InputError(fmt::format("{}: input '{}' is {}{}; the valid types are {}", of.name, name,
                               name_of(input.type), lack, fmt::join(valid, ", ")));
}

std::string checked_value(const Parameter& parameter, const std::string& given) {
  const std::string_view value = trimmed(given, " \t\n\v\f\r");
  if (parameter.choices.empty()) {
    return std::string(value);
  }
  const bool is_switch = parameter.choices == std::vector<std::string>{"0", "1"};
  std::string wanted = lower_case(value);
  if (is_switch && (wanted == "true" || wanted == "false")) {
    wanted = wanted == "true" ? "1" : "0";
  }
  return parameter.choices[position_of("value of " + parameter.name, wanted, parameter.choices)];
}

}  // namespace

Problem Operator::pose(const Chip& chip, std::vector<TensorType> input_types,
                       const std::map<std::string, std::string>& given, int cores) const {
  if (variadic ? input_types.empty() : input_types.size() != inputs.size()) {
    throw InputError(fmt::format("{} takes {} inputs ({}), not {}", name, inputs.size(),
                                 fmt::join(inputs, ", "), input_types.size()));
  }
  for (size_t index = 0; index < input_types.size(); ++index) {
    check_input(*this, chip, inputs[std::min(index, inputs.size() - 1)], input_types[index]);
  }
  if (cores < 0 || cores > kMostCores) {
    throw InputError(fmt::format("cores={} is outside 1 to {}", cores, kMostCores));
  }
  Problem problem{.chip = &chip, .inputs = std::move(input_types), .cores = cores};
  for (const Parameter& parameter : parameters) {
    const auto value = given.find(parameter.name);
    problem.parameters.values[parameter.name] =
        value == given.end() ? parameter.fallback : checked_value(parameter, value->second);
  }
  for (const auto& [key, value] : given) {
    if (!problem.parameters.values.contains(key)) {
      throw InputError(name + ": " +
                       unknown_name("parameter", key, names_in(parameters, &Parameter::name)));
    }
  }
  infer(problem);
  return problem;
}

std::vector<const Operator*> operators() {
  const std::lock_guard lock(registry().mutex);
  return mapped(registry().all, [](const Operator& each) { return &each; });
}

const Operator& find_operator(std::string_view name) {
  const std::vector<const Operator*> all = operators();
  const auto exact = std::ranges::find(all, name, &Operator::name);
  return exact != all.end() ? **exact : *all[position_of("kernel", name, all, &Operator::name)];
}

void register_operator(Operator added) { register_operators({std::move(added)}); }

void register_operators(std::vector<Operator> added) {
  const std::lock_guard lock(registry().mutex);
  for (const Operator& each : added) {
    if (each.name.empty() || each.name.find_first_of("./") != std::string::npos || !each.infer ||
        !each.global) {
      throw InputError(fmt::format(
          "operator '{}' needs a name without '.' or '/', shape inference and a global layer",
          each.name));
    }
    if (std::ranges::count(registry().all, each.name, &Operator::name) != 0 ||
        std::ranges::count(added, each.name, &Operator::name) > 1) {
      throw InputError(fmt::format("there is already an operator named '{}'", each.name));
    }
  }
  std::ranges::move(added, back_inserter(registry().all));
}

}  // namespace npusim
