#pragma once

// The observer that the others build on. It keeps each core's lines, variables and time, and speaks
// of the whole program, whichever of its launches is running.

#include <boost/container/small_vector.hpp>
#include <compare>
#include <deque>
#include <map>
#include <span>
#include <tuple>

#include "debug/replay.h"
#include "sim/core/core.h"

namespace npusim::debug {

/// Where positions count from.
struct Space {
  enum class Kind : uint8_t { tensor, cluster, core, registers };
  Kind kind = Kind::tensor;
  /// The whole program's buffer, or else the memory.
  uint32_t id = 0;
  /// The cluster or core, and the launch. A tensor has neither.
  int owner = 0;
  int launch = 0;

  [[nodiscard]] bool is_private() const { return kind >= Kind::core; }
  auto operator<=>(const Space&) const = default;
};

/// A core's own time in one launch. It is the same in every replay, whatever the observer.
struct Moment {
  int64_t instructions = 0;
  /// Operations that have taken effect, and blocks that have begun.
  int64_t effects = 0;

  /// Later than what happens now, and no later than anything after that.
  [[nodiscard]] Moment next() const { return {instructions, effects + 1}; }
  auto operator<=>(const Moment&) const = default;
};

struct Time {
  int launch = 0;
  int core = 0;
  Moment moment{};

  auto operator<=>(const Time&) const = default;
};

/// Starts the name of a member of the object whose method is running.
constexpr std::string_view kMemberPrefix = "this->";
constexpr std::string_view short_name(std::string_view name) {
  return name.substr(name.starts_with(kMemberPrefix) ? kMemberPrefix.size() : 0);
}

/// As a `variable` instruction last gave it.
struct Variable {
  uint32_t instruction = 0;
  /// Calls that were open, besides the inlined ones.
  size_t depth = 0;
  uint64_t bits = 0;
  bool is_defined = true;
  /// Empty for a scalar.
  boost::container::small_vector<int64_t, 2> shape{};
  Moment set_at{};
  /// What it was set from, in the launch's own program.
  Operand source{};
};

/// One execution of an instruction.
struct Issue {
  uint32_t instruction = 0;
  Moment moment{};
  /// Of its line.
  int64_t hit = 0;
};

struct CoreState {
  /// Null if the current launch does not use it.
  Core* core = nullptr;
  int number = 0;
  Visits visits;
  int64_t effects = 0;
  /// By name, inlined call and depth.
  std::map<std::tuple<StringId, uint32_t, size_t>, Variable> variables{};
  /// By the launch's buffer: when an instruction last named it, or -1.
  std::vector<int64_t> used_at{};
  /// Operations that have yet to take effect.
  std::deque<Issue> issued{};

  [[nodiscard]] Moment now() const { return {core->scalar().executed(), effects}; }
  /// Of an operand of the launch's own program.
  [[nodiscard]] uint64_t value_of(const Operand& operand) const;
  [[nodiscard]] bool is_defined(const Operand& operand, DType type) const;
};

/// One memory operand of an operation, a load or a store.
struct Touch {
  Space space{};
  const View* view = nullptr;
  /// From the view's positions to those of the space.
  int64_t shift = 0;

  [[nodiscard]] bool writes() const { return view->access != Access::read; }
  [[nodiscard]] const Region& region() const { return *view->buffer->region; }
  [[nodiscard]] Range bounds() const {
    return Range{view->low, view->high}.shifted(view->position + shift);
  }
};

struct Effect {
  Issue issue{};
  /// Null for a load or store.
  const Operation* operation = nullptr;
  boost::container::small_vector<Touch, 4> touches{};
};

class Tracker : public Observer {
 public:
  explicit Tracker(const Replay& observed) : replay(observed) {}

  [[nodiscard]] int launch() const { return std::max(launch_number_, 0); }
  [[nodiscard]] bool is_last_launch() const {
    return launch_number_ + 1 == std::ssize(program.launches);
  }
  [[nodiscard]] Time time(const CoreState& state) const {
    return {launch(), state.number, state.now()};
  }
  /// By their numbers in the whole.
  [[nodiscard]] const std::deque<CoreState>& cores() const { return cores_; }
  [[nodiscard]] const Program& own_program() const {
    return launch_ != nullptr ? *program.launches[launch_number_].program : program;
  }
  [[nodiscard]] uint32_t own_instruction(uint32_t whole) const {
    return whole - first_instruction_;
  }
  /// From the launch's own numbers.
  [[nodiscard]] uint32_t whole_instruction(uint32_t own) const { return own + first_instruction_; }
  [[nodiscard]] int64_t whole_address(int64_t own) const;
  [[nodiscard]] BufferId whole_buffer(BufferId own) const {
    return tag_of(whole_address(address_of(own))) - 1;
  }
  /// With the shift from the positions in the buffer's region.
  [[nodiscard]] std::pair<Space, int64_t> space_of(const CoreState& state,
                                                   const LiveBuffer& buffer) const;
  [[nodiscard]] Space registers_of(const CoreState& state) const {
    return {Space::Kind::registers, 0, state.number, launch()};
  }
  /// Null unless the program has launches.
  [[nodiscard]] LaunchTensors* launch_tensors() const { return launch_tensors_; }

  const Replay& replay;
  const Program& program = replay.program;
  const Statements& statements = replay.statements;

 protected:
  virtual void begins_block(CoreState& /*state*/) {}
  /// `level` is as Visits::enter() gives it. The end of the program counts as no instruction.
  virtual void begins(CoreState& /*state*/, uint32_t /*instruction*/,
                      std::optional<size_t> /*level*/) {}
  virtual void ends(CoreState& /*state*/, uint32_t /*instruction*/) {}
  virtual void begins_effect(CoreState& /*state*/, const Effect& /*effect*/) {}
  virtual void ends_effect(CoreState& /*state*/, const Effect& /*effect*/) {}
  virtual void forgets(CoreState& /*state*/, const Issue& /*issue*/, const LiveBuffer& /*buffer*/,
                       Range /*positions*/) {}

  [[nodiscard]] CoreState& state_of(const Core& core) { return *own_cores_[core.index()]; }
  /// The core whose instruction began last.
  [[nodiscard]] const CoreState& current() const { return *current_; }

 private:
  void on_launch(const KernelLaunch& launch, std::span<const int> cores,
                 LaunchTensors& tensors) final;
  void on_core(Core& core) final;
  void on_block(Core& core) final;
  void before_instruction(Core& core) final;
  void after_instruction(Core& core, uint32_t own) final;
  void before_effect(const Operation& operation) final;
  void after_effect(const Operation& operation) final;
  void on_forget(uint32_t own, const LiveBuffer& buffer, Range positions) final;

  void note_operands(CoreState& state, uint32_t own);
  void begin_scalar_access(CoreState& state, const Issue& issue);
  void add_touch(const View& view);

  int launch_number_ = -1;
  const KernelLaunch* launch_ = nullptr;
  uint32_t first_instruction_ = 0;
  std::span<const int> core_numbers_;
  LaunchTensors* launch_tensors_ = nullptr;
  std::deque<CoreState> cores_;
  std::vector<CoreState*> own_cores_;
  CoreState* current_ = nullptr;
  Effect effect_;
  /// Of the load or store that is running, if it has a buffer.
  View scalar_view_;
};

/// Its name in the source, by the `variable` instruction that sets it.
const std::string& name_of(const Program& program, const Variable& variable);

}  // namespace npusim::debug
