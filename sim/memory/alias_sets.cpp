#include <algorithm>
#include <numeric>
#include <tuple>

#include "isa/errors.h"
#include "sim/memory/shared_memory.h"

namespace npusim {
namespace {

constexpr Range kAnywhere{0, INT64_MAX};

Range extent_of(int64_t address, int64_t bytes) {
  int64_t end = 0;
  return __builtin_add_overflow(address, bytes, &end) ? kAnywhere : Range{address, end};
}

/// The addresses that each buffer may ever have.
std::vector<Range> possible_extents(const Program& program) {
  std::vector<Range> extents;
  for (const Buffer& buffer : program.buffers) {
    extents.push_back(buffer.role == Buffer::Role::local ? extent_of(buffer.address, buffer.size)
                                                         : Range{INT64_MAX, INT64_MIN});
  }
  for (const Instruction& instruction : program.instructions) {
    if (info(instruction.opcode).has(Trait::opens_buffer)) {
      const std::vector<Operand>& operands = instruction.operands;
      const bool is_fixed =
          operands[1].kind != Operand::Kind::reg && operands[2].kind != Operand::Kind::reg;
      if (operands[0].kind == Operand::Kind::reg) {
        for (BufferId id = 0; id < extents.size(); ++id) {
          extents[id] = program.buffers[id].role == Buffer::Role::scoped ? kAnywhere : extents[id];
        }
        break;
      }
      const int64_t origin = program.buffers[operands[0].buffer()].address;
      const Range extent =
          is_fixed ? extent_of(origin + operands[1].value, operands[2].value) : kAnywhere;
      Range& all = extents[operands[0].buffer()];
      all = {std::min(all.begin, extent.begin), std::max(all.end, extent.end)};
    }
  }
  return extents;
}

}  // namespace

std::vector<BufferHome> assign_alias_sets(const Program& program, const Chip& chip) {
  std::vector<BufferHome> homes(program.buffers.size());
  for (BufferId id = 0; id < homes.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    homes[id].alias_set = id;
    try {
      homes[id].memory = buffer.is_tensor() ? kGlobalMemory : chip.memory_id(buffer.memory);
    } catch (const InputError&) {
      // The first core to open the buffer reports it.
    }
  }
  const std::vector<Range> extents = possible_extents(program);
  std::vector<BufferId> order(homes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](BufferId id) { return std::tuple(homes[id].memory, extents[id].begin); });
  const BufferHome* previous = nullptr;
  int64_t end = 0;
  for (const BufferId id : order) {
    if (previous != nullptr && previous->memory == homes[id].memory && extents[id].begin < end) {
      homes[id].alias_set = previous->alias_set;
      end = std::max(end, extents[id].end);
    } else {
      end = extents[id].end;
    }
    previous = &homes[id];
  }
  return homes;
}

}  // namespace npusim
