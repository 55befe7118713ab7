#include "tests/support/simulation.h"

#include <fmt/format.h>

#include "isa/assembly/assembly.h"
#include "isa/numbers.h"

namespace npusim::test {

std::string Outcome::summary() const {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: {} {}\n", finding.site.line, name_of(finding.severity),
                        name_of(finding.kind));
  }
  return text;
}

Outcome run_assembly(const std::string& text, Tensors inputs, const std::string& chip,
                     Launch launch) {
  const Program program = assemble(text, "test.s");
  Outcome outcome;
  outcome.tensors = std::move(inputs);
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role > Buffer::Role::inout) {
      continue;
    }
    const auto [tensor, is_new] = outcome.tensors.try_emplace(buffer.name);
    Bytes& bytes = tensor->second;
    for (int64_t i = 0; is_new && i < element_count(buffer.shape.value()); ++i) {
      const uint64_t bits = convert(buffer.type, DType::i64, (i + id) % 101 + 1);
      const auto* first = reinterpret_cast<const std::byte*>(&bits);
      bytes.insert(bytes.end(), first, first + size_of(buffer.type));
    }
    launch.bindings.push_back({.tensor = id, .bytes = bytes});
  }
  if (launch.cores == 0 && program.grid.cores == 0 && program.grid.blocks == 0) {
    launch.cores = 1;
  }
  launch.print = [&](int, std::string_view printed) { outcome.printed += printed; };
  const std::string name = !chip.empty()           ? chip
                           : !program.chip.empty() ? program.chip
                                                   : "ascend910b";
  static std::map<std::string, Chip> chips;
  if (!chips.contains(name)) {
    chips.emplace(name, load_chip(name));
  }
  static_cast<Simulation&>(outcome) = simulate(program, chips.at(name), launch);
  return outcome;
}

}  // namespace npusim::test
