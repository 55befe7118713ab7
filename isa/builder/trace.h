#pragma once

// A builder's state while a kernel is traced.

#include <array>
#include <map>

#include "isa/builder/tree.h"

namespace npusim {

struct Builder::Trace {
  /// Identifies a computation on registers that never change.
  using Expression = std::array<int64_t, 7>;

  /// A construct that is still open.
  struct Frame {
    lowering::Node node{};
    bool in_else = false;
    /// A branch's constant condition, or a loop's constant number of trips.
    std::optional<int64_t> known{};
    /// A loop runs at all only if this holds.
    std::optional<Instruction> entry{};
    bool is_broken = false;
    /// The label that `continue` leaves, once there is one.
    lowering::Label trip = lowering::kNoLabel;
    std::vector<Expression> expressions{};
    std::vector<BufferId> buffers{};

    lowering::Sequence& code() { return in_else ? node.other : node.body; }
  };

  struct RegisterInfo {
    /// The frame that defines it.
    size_t depth = 0;
    bool is_variable = false;
    /// For a comparison of integers, the branch that is taken when it gives 1.
    std::optional<Instruction> branch{};
  };

  static constexpr size_t kDead = ~size_t{0};

  Trace(Builder& owner, Chip target) : builder(owner), chip(std::move(target)) {}

  Builder& builder;
  Chip chip;
  lowering::Tree tree{};
  /// The program's own frame first.
  std::vector<Frame> frames{1};
  std::vector<RegisterInfo> registers{};
  /// The frame that each buffer lives in, or kDead.
  std::vector<size_t> buffer_depths{};
  std::map<Expression, Register> expressions{};
  /// Until finish(), each is a `call` of its index here, followed by its values.
  std::vector<Splice> splices{};
  lowering::Label last_label = lowering::kProgramLabel;

  /// That of the latest call, which operators on values use too.
  Location location{};
  bool location_is_given = false;

  void locate(const Where& where);
  [[noreturn]] void fail(const std::string& message) const;

  [[nodiscard]] Value value_of(const Operand& operand, DType type) const;
  Value new_register(DType type, size_t depth);
  [[nodiscard]] bool is_variable(const Operand& operand) const;
  /// Emits a pure instruction, outside the loops that it does not depend on, unless its result is
  /// already at hand.
  Value compute(Opcode opcode, const Types& types, DType result, const std::vector<Value>& inputs);
  /// The value as it is now, whatever is assigned later.
  Value snapshot(const Value& value);
  /// Fails if the value points into a buffer whose scope has ended.
  void require_live(const Value& value) const;
  /// The branch that is taken if the value is not 0.
  Instruction condition(const Value& value);

  void add(lowering::Node node) { frames.back().code().push_back(std::move(node)); }
  Frame& open(lowering::Node::Kind kind);
  /// Ends the lives of the innermost frame's buffers and results.
  void forget();
};

}  // namespace npusim
