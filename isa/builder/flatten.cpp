// Structure becomes branches. Which automatic flags are raised is known at every point, so a jump
// can first bring them to the state that its target expects.

#include <algorithm>
#include <set>
#include <utility>

#include "isa/builder/tree.h"

namespace npusim::lowering {
namespace {

/// The values of a flag instruction's operands.
using Flag = std::array<int64_t, 3>;

class Flattener {
 public:
  explicit Flattener(std::vector<Instruction>& code) : code_(code) {}

  void run(Sequence& root) {
    targets_.push_back({.label = kProgramLabel});
    emit(root);
    land(targets_.back().jumps);
  }

 private:
  struct Target {
    Label label = kNoLabel;
    std::set<Flag> raised{};
    std::vector<size_t> jumps{};
  };

  void emit(Sequence& sequence) {
    for (Node& node : sequence) {
      switch (node.kind) {
        case Node::Kind::branch: emit_branch(node); break;
        case Node::Kind::leave: emit_leave(node); break;
        case Node::Kind::block:
        case Node::Kind::loop: emit_target(node); break;
        default:
          if (node.automatic) {
            emit_flag(std::move(node.instruction));
          } else {
            code_.push_back(std::move(node.instruction));
          }
      }
    }
  }

  void emit_flag(Instruction instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    const Flag flag{operands[0].value, operands[1].value, operands[2].value};
    if (info(instruction.opcode).has(Trait::sets_flag)) {
      raised_.insert(flag);
    } else {
      raised_.erase(flag);
    }
    code_.push_back(std::move(instruction));
  }

  /// Returns the instruction's index, for land().
  size_t emit_jump(Instruction condition, size_t to = 0) {
    condition.operands.push_back(Operand::label(static_cast<int64_t>(to)));
    code_.push_back(std::move(condition));
    return code_.size() - 1;
  }

  void land(const std::vector<size_t>& jumps) {
    for (const size_t jump : jumps) {
      code_[jump].operands.back() = Operand::label(static_cast<int64_t>(code_.size()));
    }
  }

  Target& target_of(const Node& leave) {
    return *std::ranges::find(targets_.rbegin(), targets_.rend(), leave.label, &Target::label);
  }

  void emit_branch(Node& branch) {
    if (branch.body.empty()) {
      std::swap(branch.body, branch.other);
      branch.instruction = branch.instruction.negated();
    }
    if (branch.body.size() == 1 && branch.body[0].kind == Node::Kind::leave &&
        target_of(branch.body[0]).raised == raised_) {
      target_of(branch.body[0]).jumps.push_back(emit_jump(branch.instruction));
      emit(branch.other);
      return;
    }
    size_t skip = emit_jump(branch.instruction.negated());
    emit(branch.body);
    if (!branch.other.empty()) {
      const size_t past =
          emit_jump({.opcode = Opcode::jump, .location = branch.instruction.location});
      land({std::exchange(skip, past)});
      emit(branch.other);
    }
    land({skip});
  }

  void emit_leave(const Node& leave) {
    Target& target = target_of(leave);
    const auto each_missing = [&](const std::set<Flag>& of, const std::set<Flag>& in,
                                  Opcode opcode) {
      for (const Flag& flag : of) {
        if (!in.contains(flag)) {
          code_.push_back({.opcode = opcode,
                           .operands = {{Operand::Kind::string, flag[0]},
                                        {Operand::Kind::string, flag[1]},
                                        Operand::immediate(flag[2])},
                           .location = leave.instruction.location});
        }
      }
    };
    each_missing(raised_, target.raised, Opcode::wait_flag);
    each_missing(target.raised, raised_, Opcode::set_flag);
    target.jumps.push_back(emit_jump(leave.instruction));
  }

  void emit_target(Node& node) {
    for (const Instruction& set : node.carried) {
      emit_flag(set);
    }
    targets_.push_back({.label = node.label, .raised = raised_});
    const size_t top = code_.size();
    emit(node.body);
    if (node.kind == Node::Kind::loop) {
      emit_jump(node.instruction, top);
    }
    land(targets_.back().jumps);
    targets_.pop_back();
    for (Instruction& wait : node.carried) {
      wait.opcode = Opcode::wait_flag;
      emit_flag(std::move(wait));
    }
  }

  std::vector<Instruction>& code_;
  std::vector<Target> targets_{};
  std::set<Flag> raised_{};
};

}  // namespace

Program flatten(Tree tree) {
  tree.program.instructions.reserve(tree.root.size());
  Flattener(tree.program.instructions).run(tree.root);
  return std::move(tree.program);
}

}  // namespace npusim::lowering
