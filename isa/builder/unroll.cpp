// Multi-buffering of a loop whose body was traced once.

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "isa/builder/tree.h"
#include "isa/errors.h"

namespace npusim::lowering {
namespace {

/// Nested copies multiply.
constexpr int64_t kMostCopiedNodes = 1'000'000;

class Unroller {
 public:
  explicit Unroller(Tree& tree) : tree_(tree) {}

  void run(Sequence& sequence) {
    for (Node& node : sequence) {
      run(node.body);
      run(node.other);
      if (node.kind == Node::Kind::loop) {
        unroll(node);
      }
    }
  }

 private:
  void unroll(Node& loop) {
    append(loop.body, std::exchange(loop.other, {}));
    const Sequence trip = loop.copies > 1 ? loop.body : Sequence{};
    const Location location = loop.instruction.location;
    for (int copy = 1; copy < loop.copies; ++copy) {
      // Leaving, rather than nesting the copy in a branch, keeps all copies in one sequence, where
      // their dependences are known exactly.
      if (!loop.whole_copies) {
        loop.body.push_back({.kind = Node::Kind::branch,
                             .instruction = loop.instruction.negated(),
                             .body = {leave_node(loop.label, location)}});
      }
      loop.body.push_back({.kind = Node::Kind::next_copy});
      append(loop.body, with_fresh_buffers(trip));
      if (copied_ > kMostCopiedNodes) {
        throw InputError(fmt::format("{}: multi-buffering makes more than {} instructions",
                                     tree_.program.describe(location), kMostCopiedNodes));
      }
    }
  }

  /// The copies run one after another, so they can share registers.
  Sequence with_fresh_buffers(Sequence trip) {
    std::unordered_map<BufferId, BufferId> fresh;
    const auto rename = [&](std::optional<BufferId>& buffer) {
      if (const auto found = buffer ? fresh.find(*buffer) : fresh.end(); found != fresh.end()) {
        buffer = found->second;
      }
    };
    for_each_node(trip, [&](Node& node) {
      ++copied_;
      if (info(node.instruction.opcode).has(Trait::opens_buffer)) {
        const BufferId original = node.instruction.operands[0].buffer();
        Storage storage = tree_.storage[original];
        rename(storage.layout.shares);
        fresh[original] = tree_.add_buffer(tree_.program.buffers[original], storage);
      }
      for_each_operand(node.instruction, [&](Operand& operand) {
        if (operand.kind == Operand::Kind::address) {
          std::optional<BufferId> buffer = operand.buffer();
          rename(buffer);
          operand = Operand::address(*buffer, offset_of(static_cast<uint64_t>(operand.value)));
        }
      });
      for (Touch& touch : node.touches) {
        rename(touch.buffer);
      }
    });
    return trip;
  }

  Tree& tree_;
  int64_t copied_ = 0;
};

}  // namespace

void unroll(Tree& tree) { Unroller(tree).run(tree.root); }

}  // namespace npusim::lowering
