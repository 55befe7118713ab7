// Buffers are placed as a stack in each memory. Nothing is reserved and nothing is refused: the
// simulator reports an overflow, with every live buffer.

#include <algorithm>
#include <ranges>
#include <utility>

#include "isa/builder/tree.h"

namespace npusim::lowering {
namespace {

/// An address: a constant plus the run-time sizes of some buffers.
struct Position {
  int64_t constant = 0;
  std::optional<Operand> sizes{};
  int64_t size_count = 0;

  [[nodiscard]] int64_t nominal() const { return constant + size_count * Storage::kUnbounded; }
};

struct Stack {
  Position top{};
  /// The largest constant that `top` has had in the current scope.
  int64_t peak = 0;
};

struct Scope {
  Label label = kNoLabel;
  std::vector<BufferId> buffers{};
  /// Run-time sizes make it unknown which bytes its buffers share with those of other scopes, or
  /// of its own next run, so every pipe is drained on the way in and out.
  bool has_run_time_size = false;
};

class Placer {
 public:
  Placer(Tree& tree, const Chip& chip)
      : tree_(tree), chip_(chip), stacks_(chip.memories.size()), positions_(tree.storage.size()) {}

  void run() {
    // Buffers of code that was dropped are never opened, but still need a memory.
    for (BufferId id = 0; id < tree_.storage.size(); ++id) {
      if (!tree_.program.buffers[id].is_tensor()) {
        choose_memory(id);
      }
    }
    scopes_.push_back({.label = kProgramLabel});
    Sequence root;
    root.reserve(tree_.root.size());
    place_all(std::move(tree_.root), root);
    tree_.root = std::move(root);
  }

 private:
  void choose_memory(BufferId id) {
    Storage& storage = tree_.storage[id];
    Buffer& buffer = tree_.program.buffers[id];
    const Layout& layout = storage.layout;
    storage.memory = tree_.program.at(buffer.location, [&] {
      return layout.shares           ? tree_.storage[*layout.shares].memory
             : layout.memory.empty() ? chip_.vector_memory
                                     : chip_.memory_id(layout.memory);
    });
    buffer.memory = chip_.memories[storage.memory].name;
  }

  void place_all(Sequence nodes, Sequence& out) {
    for (Node& node : nodes) {
      const Location location = node.instruction.location;
      if (node.kind == Node::Kind::next_copy) {
        for (Stack& stack : stacks_) {
          stack.top.constant = stack.peak;
        }
        continue;
      }
      if (info(node.instruction.opcode).has(Trait::opens_buffer)) {
        allocate(std::move(node), out);
        continue;
      }
      if (node.kind == Node::Kind::leave) {
        close_up_to(node.label, location, out);
      } else if (node.kind != Node::Kind::instruction) {
        node.body = place_scope(std::move(node.body), node.label, location);
        node.other = place_scope(std::move(node.other), kNoLabel, location);
      }
      if (node.kind == Node::Kind::block && node.label == kNoLabel && node.synchronised) {
        append(out, std::move(node.body));
      } else {
        out.push_back(std::move(node));
      }
    }
  }

  Sequence place_scope(Sequence nodes, Label label, const Location& location) {
    const std::vector<Stack> outer = stacks_;
    for (Stack& stack : stacks_) {
      stack.peak = stack.top.constant;
    }
    scopes_.push_back({.label = label});
    Sequence out;
    place_all(std::move(nodes), out);
    close(scopes_.back(), location, out);
    scopes_.pop_back();
    for (size_t memory = 0; memory < stacks_.size(); ++memory) {
      stacks_[memory] = {outer[memory].top, std::max(outer[memory].peak, stacks_[memory].peak)};
    }
    return out;
  }

  void close(const Scope& scope, const Location& location, Sequence& out) {
    if (scope.has_run_time_size) {
      out.push_back(tree_.barrier_all(location));
    }
    for (const BufferId buffer : scope.buffers | std::views::reverse) {
      out.push_back(instruction_node(Opcode::free, {Operand::address(buffer)}, location));
    }
  }

  void close_up_to(Label label, const Location& location, Sequence& out) {
    for (auto scope = scopes_.rbegin(); label != kProgramLabel; ++scope) {
      close(*scope, location, out);
      if (scope->label == label) {
        break;
      }
    }
  }

  void allocate(Node node, Sequence& out) {
    std::vector<Operand>& operands = node.instruction.operands;
    const BufferId id = operands[0].buffer();
    const Operand bytes = operands[2];
    const bool is_sized = bytes.kind == Operand::Kind::immediate;
    const Location location = node.instruction.location;
    const auto compute = [&](Opcode opcode, Operand a, Operand b) {
      const Operand result = Operand::reg(tree_.program.register_count++);
      out.push_back(instruction_node(opcode, {result, a, b}, location));
      return result;
    };

    Storage& storage = tree_.storage[id];
    const Layout& layout = storage.layout;
    Stack& stack = stacks_[storage.memory];
    const int64_t alignment = chip_.memories[storage.memory].alignment;
    Position at = stack.top;
    at.constant = rounded_up(at.constant, std::max(alignment, layout.alignment)) + layout.skip;
    if (layout.shares) {
      at = positions_[*layout.shares];
    } else if (layout.address) {
      at = {*layout.address};
    }
    positions_[id] = at;
    storage.begin = at.nominal();
    storage.bytes = is_sized ? bytes.value : Storage::kUnbounded;
    const bool is_fresh = at.constant >= stack.peak;
    const int64_t end = at.constant + (is_sized ? bytes.value : 0);
    if (at.size_count != stack.top.size_count ||
        (!is_sized && !is_fresh && (layout.shares || layout.address))) {
      // It lies at an unknown place among buffers of run-time size.
      storage.begin = 0;
      storage.bytes = stack.top.nominal() + 1024 * Storage::kUnbounded;
    }
    stack.top.constant = std::max(stack.top.constant, end);
    stack.peak = std::max(stack.peak, end);

    Scope& scope = scopes_.back();
    if (is_sized && !at.sizes && is_fresh && scopes_.size() == 1) {
      Buffer& buffer = tree_.program.buffers[id];
      buffer.role = Buffer::Role::local;
      buffer.address = at.constant;
      buffer.size = bytes.value;
      return;
    }
    operands[1] = Operand::immediate(at.constant);
    if (at.sizes) {
      operands[1] = at.constant == 0 ? *at.sizes : compute(Opcode::add, *at.sizes, operands[1]);
    }
    if (!is_sized) {
      if (!std::exchange(scope.has_run_time_size, true) && (scopes_.size() > 1 || !is_fresh)) {
        out.push_back(tree_.barrier_all(location));
      }
      const Operand padded = compute(Opcode::add, bytes, Operand::immediate(alignment - 1));
      const Operand rounded = compute(Opcode::bit_and, padded, Operand::immediate(-alignment));
      stack.top.sizes = stack.top.sizes ? compute(Opcode::add, *stack.top.sizes, rounded) : rounded;
      ++stack.top.size_count;
    }
    scope.buffers.push_back(id);
    out.push_back(std::move(node));
  }

  Tree& tree_;
  const Chip& chip_;
  /// By memory.
  std::vector<Stack> stacks_;
  /// By buffer.
  std::vector<Position> positions_;
  std::vector<Scope> scopes_;
};

}  // namespace

void place(Tree& tree, const Chip& chip) { Placer(tree, chip).run(); }

}  // namespace npusim::lowering
