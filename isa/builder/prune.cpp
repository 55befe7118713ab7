// Scalar clean-up, so that a kernel is charged only for what a compiler would keep.

#include <ranges>
#include <unordered_map>

#include "isa/builder/tree.h"

namespace npusim::lowering {
namespace {

bool defines(const Node& node) {
  return node.kind == Node::Kind::instruction && has_result(node.instruction.opcode);
}

bool is_register_move(const Node& node) {
  return defines(node) && info(node.instruction.opcode).is_register_move() &&
         node.instruction.operands[1].kind == Operand::Kind::reg;
}

template <class Visit>
void for_each_read(Node& node, const Visit& visit) {
  const auto read = [&](Operand& operand) {
    if (operand.kind == Operand::Kind::reg) {
      visit(operand.value);
    }
  };
  for_each_operand(node.instruction, read, defines(node) ? 1 : 0);
}

class Pruner {
 public:
  explicit Pruner(Tree& tree)
      : reads_(tree.program.register_count), writes_(reads_.size()), versions_(reads_.size()) {
    read_through_moves(tree.root);
    for_each_node(tree.root, [&](Node& node) {
      for_each_read(node, [&](int64_t reg) { ++reads_[reg]; });
      if (defines(node)) {
        ++writes_[result_of(node)];
      }
    });
    drop_unread(tree.root);
  }

 private:
  static int64_t result_of(const Node& node) { return node.instruction.operands[0].value; }

  /// Within straight code, reads a move's source in place of its result.
  void read_through_moves(Sequence& sequence) {
    struct Source {
      int64_t reg;
      int64_t version;
    };
    std::unordered_map<int64_t, Source> sources;
    for (Node& node : sequence) {
      if (node.kind != Node::Kind::loop) {
        for_each_read(node, [&](int64_t& reg) {
          const auto source = sources.find(reg);
          if (source != sources.end() && versions_[source->second.reg] == source->second.version) {
            reg = source->second.reg;
          }
        });
      }
      if (node.kind != Node::Kind::instruction) {
        sources = decltype(sources)();
        read_through_moves(node.body);
        read_through_moves(node.other);
      } else if (defines(node)) {
        sources.erase(result_of(node));
        if (is_register_move(node)) {
          const int64_t source = node.instruction.operands[1].value;
          sources[result_of(node)] = {source, versions_[source]};
        }
        ++versions_[result_of(node)];
      }
    }
  }

  void drop_unread(Sequence& sequence) {
    // What is kept gathers at the end.
    auto kept = sequence.end();
    for (Node& node : sequence | std::views::reverse) {
      drop_unread(node.other);
      drop_unread(node.body);
      const Opcode opcode = node.instruction.opcode;
      const bool is_idle =
          defines(node) ? (is_pure(opcode) || info(opcode).has(Trait::undefines)) &&
                              reads_[result_of(node)] == 0
                        : (node.kind == Node::Kind::branch || node.kind == Node::Kind::block) &&
                              node.body.empty() && node.other.empty();
      if (is_idle) {
        for_each_read(node, [&](int64_t reg) { --reads_[reg]; });
      } else if (kept != sequence.end() && only_feeds_move(node, *kept)) {
        node.instruction.operands[0] = kept->instruction.operands[0];
        *kept = std::move(node);
      } else if (&*--kept != &node) {
        *kept = std::move(node);
      }
    }
    sequence.erase(sequence.begin(), kept);
  }

  [[nodiscard]] bool only_feeds_move(const Node& node, const Node& next) const {
    return defines(node) && is_register_move(next) &&
           next.instruction.operands[1].value == result_of(node) && reads_[result_of(node)] == 1 &&
           writes_[result_of(node)] == 1;
  }

  std::vector<int64_t> reads_;
  std::vector<int64_t> writes_;
  std::vector<int64_t> versions_;
};

}  // namespace

void prune(Tree& tree) { const Pruner pruner(tree); }

}  // namespace npusim::lowering
