#pragma once

// One executed instruction, kept with its operands' values so that it outlives its replay.

#include <memory>
#include <vector>

#include "debug/ranges.h"
#include "debug/tracker.h"

namespace npusim::debug {

/// Bytes that an event reads or writes: a view, a register, or a constant.
struct Accessed {
  Space space{};
  /// In the positions of the space, and with no buffer.
  View view{};
  DType type{};
  Contents before{};
  Contents after{};

  /// Of a view: the whole program's buffer, the launch's, and where that starts.
  BufferId buffer = 0;
  BufferId own_buffer = 0;
  int64_t buffer_start = 0;
  /// Of a scalar: how the whole program writes it.
  Operand scalar{};
  /// Whether it counts only for results that no view gives, as padding does.
  bool is_filler = false;

  [[nodiscard]] bool reads() const { return view.access != Access::write; }
  [[nodiscard]] bool writes() const { return view.access != Access::read; }
  [[nodiscard]] bool is_scalar() const { return space.kind == Space::Kind::registers; }
  [[nodiscard]] bool is_constant() const {
    return is_scalar() && scalar.kind != Operand::Kind::reg;
  }
  [[nodiscard]] Range bounds() const { return Range{view.low, view.high}.shifted(view.position); }
};

struct Event {
  enum class Kind : uint8_t {
    instruction,
    alloc,  ///< Or a `forget`. It has no contents.
    block,  ///< The start of one, which sets all that is the core's own.
  };
  /// An operation without its views, and with its operands' values.
  struct Resolved {
    DecodedOperands decoded;
    std::vector<uint64_t> values;
    Operation operation;
  };

  Kind kind = Kind::instruction;
  Time time{};
  Issue issue{};
  int64_t block = 0;
  /// An operation's views come first, in its order.
  std::vector<Accessed> operands{};
  std::unique_ptr<const Resolved> resolved{};
  /// The operations that its pipe had run before.
  int64_t place_in_pipe = 0;
  /// As print_instruction() takes them.
  std::vector<int64_t> values{};
  std::shared_ptr<const std::vector<Variable>> variables{};

  /// Whether it reads some of these bytes that it writes.
  [[nodiscard]] bool accumulates(const Space& space, const Ranges& positions) const;
  /// About what it takes on the host.
  [[nodiscard]] int64_t host_bytes() const;
};

/// Call before the instruction takes effect. A scalar one that touches no memory has an effect with
/// no touches.
Event begin_event(const Tracker& tracker, const CoreState& state, const Effect& effect);
void finish_event(Event& event, const CoreState& state, const Effect& effect);
/// Call after the `alloc` or `forget`, with its positions in the first lane.
Event alloc_event(const Tracker& tracker, const CoreState& state, const Issue& issue,
                  const LiveBuffer& buffer, Range positions);

/// Whether the operand is data for the instruction's result, and no address, count or mode.
bool is_data(const Instruction& instruction, size_t position);

constexpr int64_t kRegisterBytes = sizeof(uint64_t);

}  // namespace npusim::debug
