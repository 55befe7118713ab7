#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "api/run.h"
#include "isa/builder/builder.h"

namespace npusim::builder_tests {

inline const Chip& chip(const std::string& name = "ascend310") { return *api::shared_chip(name); }

inline int64_t count(const Program& program, Opcode opcode) {
  return std::ranges::count(program.instructions, opcode, &Instruction::opcode);
}

/// Runs a program on one core. Its first buffer is the tensor `data`, which it may change.
inline Simulation run(const Program& program, const Chip& target, std::vector<int32_t>& data,
                      std::vector<uint64_t> arguments = {}) {
  return simulate(
      program, target,
      {.bindings = {{.bytes = std::as_writable_bytes(std::span(data)), .initialized = true}},
       .arguments = std::move(arguments),
       .cores = 1,
       .threads = 1});
}

inline Array data_tensor(Builder& builder, int64_t elements) {
  builder.program().grid.blocks = 1;
  return builder.tensor("data", Buffer::Role::inout, DType::i32, Shape{elements});
}

inline std::string findings_of(const Simulation& simulation) {
  return api::describe_findings(simulation.findings);
}

}  // namespace npusim::builder_tests
