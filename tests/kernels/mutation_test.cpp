// Shows at once that the checker misses no lost synchronisation, and that the builder adds none in
// vain.

#include "isa/assembly/assembly.h"
#include "tests/kernels/harness.h"

namespace npusim::kernel_tests {
namespace {

/// Replaces instructions by jumps to the next one, which keeps every label.
std::vector<Finding> findings_without(const Program& program,
                                      const std::vector<uint32_t>& deleted) {
  auto mutant = std::make_shared<Program>(program);
  for (const uint32_t index : deleted) {
    mutant->instructions[index] = {.opcode = Opcode::jump, .operands = {Operand::label(index + 1)}};
  }
  return api::run({.kernel = api::program_kernel(mutant)}).simulation.findings;
}

TEST_CASE("each synchronisation instruction of the double-buffered vadd is necessary") {
  for (const std::string& chip : builtin_chip_names()) {
    for (const std::string inplace : {"0", "1"}) {
      // An odd number of tiles, the last one short.
      const api::Parameters settings{
          {"chip", chip}, {"cores", "1"}, {"shape", "1700"}, {"tile", "256"}, {"inplace", inplace}};
      const Program program = *run_clean("vadd", settings).program;
      REQUIRE(findings_without(program, {}).empty());
      int mutants = 0;
      for (uint32_t index = 0; index < program.instructions.size(); ++index) {
        const Instruction& instruction = program.instructions[index];
        if (info(instruction.opcode).family != Family::sync) {
          continue;
        }
        INFO(command("vadd", settings), ", without ", print_instruction(program, index));
        CHECK_FALSE(findings_without(program, {index}).empty());
        ++mutants;
        if (instruction.opcode != Opcode::set_flag) {
          continue;
        }
        // A lone set or wait unbalances its flag. Without all of a flag, the data must race.
        std::vector<uint32_t> whole_flag;
        for (uint32_t other = 0; other < program.instructions.size(); ++other) {
          if (program.instructions[other].operands == instruction.operands) {
            whole_flag.push_back(other);
          }
        }
        const std::vector<Finding> findings = findings_without(program, whole_flag);
        CHECK(std::ranges::count(findings, FindingKind::race, &Finding::kind) > 0);
      }
      CHECK(mutants >= 2);
    }
  }
}

void check_each_flag_is_necessary(const std::string& kernel, const api::Parameters& settings) {
  const api::Result whole = run_clean(kernel, settings);
  const Program& program = *whole.program;
  int mutants = 0;
  for (uint32_t index = 0; index < program.instructions.size(); ++index) {
    const InstructionInfo& row = info(program.instructions[index].opcode);
    const bool is_flag = row.has(Trait::sets_flag) || row.has(Trait::waits_for_flag) ||
                         row.has(Trait::signals_cores);
    if (is_flag && whole.simulation.executions.at(index) > 0) {
      INFO(command(kernel, settings), ", without ", print_instruction(program, index));
      CHECK_FALSE(findings_without(program, {index}).empty());
      ++mutants;
    }
  }
  CHECK(mutants >= 8);
}

TEST_CASE("the loss of any flag of matmul or attention is reported") {
  for (const std::string chip : {"ascend910b", "ascend310"}) {
    check_each_flag_is_necessary(
        "matmul", {{"chip", chip}, {"cores", "1"}, {"shape", "40x150x20"}, {"tile", "16x16x16"}});
  }
  check_each_flag_is_necessary(
      "attention",
      {{"chip", "ascend910b"}, {"cores", "1"}, {"shape", "1x140x16"}, {"tile", "64x64"}});
}

}  // namespace
}  // namespace npusim::kernel_tests
