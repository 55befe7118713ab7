#pragma once

// What the simulator asks of jit/, the library that compiles a loop of steps for the host.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "sim/scalar/window.h"

namespace npusim {

/// One instruction of a loop.
struct LoopStep {
  /// A register, or a constant.
  struct Source {
    uint64_t value = 0;
    bool is_register = false;

    bool operator==(const Source&) const = default;
  };
  struct Result {
    uint32_t reg = 0;
    /// If the register is only ever read in straight-line code after it is set: the last
    /// instruction that reads this value.
    std::optional<uint32_t> last_read{};

    bool operator==(const Result&) const = default;
  };
  /// As in ThreadedOp.
  struct Branch {
    uint32_t target = 0;
    uint32_t counter = 0;

    bool operator==(const Branch&) const = default;
  };

  uint32_t instruction = 0;
  uint16_t step = 0;
  bool is_entry = false;
  std::array<Source, 3> sources{};
  std::optional<Result> result{};
  std::optional<Branch> branch{};
  std::optional<uint32_t> window{};
  WindowHistory history{};
  /// Whether the caller vouches for its addresses, and marks them.
  bool is_hoisted = false;
  /// It leaves the loop if one of these bits is set in `tainted`.
  uint64_t suspects = 0;

  bool operator==(const LoopStep&) const = default;
};

/// Runs the steps from instruction `entry` on, and counts their branches and fuel. Returns twice
/// the first instruction that it did not run, plus 1 if the interpreter may go on there.
using LoopCode = uint64_t(uint32_t entry, uint64_t* registers, const ScalarWindow* windows,
                          uint64_t tainted, int64_t* fuel);

struct CompiledLoop {
  /// Null if the host cannot run compiled code.
  LoopCode* code = nullptr;
  std::shared_ptr<void> owner{};
};

/// The steps ascend.
extern "C" void npusim_compile_loop(std::span<const LoopStep> steps, CompiledLoop& loop);

}  // namespace npusim
