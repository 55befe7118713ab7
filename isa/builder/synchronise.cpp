// Automatic synchronisation. Each sequence is handled by itself, inner ones first. A flag is set
// right after its producer and awaited right before its consumer, at the same level, so the two
// always run equally often.

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "isa/builder/dependences.h"

namespace npusim::lowering {
namespace {

using PipePair = std::pair<PipeId, PipeId>;
/// For each pair of pipes, one bit for each flag id.
using FlagIds = std::map<PipePair, unsigned>;

/// What a sequence looks like from outside.
struct Summary {
  std::vector<Use> uses{};
  FlagIds flags{};

  void add(const Summary& other) {
    uses.insert(uses.end(), other.uses.begin(), other.uses.end());
    for (const auto& [pair, ids] : other.flags) {
      flags[pair] |= ids;
    }
  }
};

/// What goes before one node of a sequence, or after the last.
struct Gap {
  Sequence sets{};
  Sequence waits{};
};

class Synchroniser {
 public:
  Synchroniser(Tree& tree, const Chip& chip) : tree_(tree), chip_(chip), all_(tree.text("all")) {
    for_each_node(tree.root, [&](const Node& node) { reserve_flag(node.instruction); });
  }

  /// `loop` is the loop whose body the sequence is, if any.
  Summary run(Sequence& sequence, Node* loop, bool synchronised) {
    Summary whole;
    std::vector<Step> steps;
    std::vector<FlagIds> inner_flags;
    steps.reserve(sequence.size());
    inner_flags.reserve(sequence.size());
    for (Node& node : sequence) {
      Summary part{.uses = footprint(node, tree_, chip_)};
      if (node.kind != Node::Kind::instruction) {
        const bool inside = synchronised && node.synchronised;
        part = run(node.body, node.kind == Node::Kind::loop ? &node : nullptr, inside);
        part.add(run(node.other, nullptr, inside));
        coalesce(part.uses);
      }
      whole.add(part);
      steps.push_back(
          {std::move(part.uses), drains(node.instruction), finishes_in_order(node.instruction)});
      inner_flags.push_back(std::move(part.flags));
    }
    if (synchronised && !whole.uses.empty()) {
      insert(find_waits(steps, loop != nullptr, chip_), inner_flags, sequence, loop, whole.flags);
    }
    return whole;
  }

 private:
  [[nodiscard]] bool drains(const Instruction& instruction) const {
    const InstructionInfo& row = info(instruction.opcode);
    return row.has(Trait::joins_cores) ||
           (row.has(Trait::awaits_pipes) && instruction.operands[0] == all_);
  }

  [[nodiscard]] bool finishes_in_order(const Instruction& instruction) const {
    const Setting* size = instruction.find(Field::size);
    const auto known = [&](size_t axis) {
      const bool is_constant =
          axis < size->values.size() && size->values[axis].kind == Operand::Kind::immediate;
      return is_constant ? std::clamp<int64_t>(size->values[axis].value, 0, INT32_MAX) : 0;
    };
    return size != nullptr && info(instruction.opcode).unit == UnitRole::matrix && known(1) != 0 &&
           chip_.matrix.finishes_in_order(known(0), known(2));
  }

  /// Keeps clear of the ids that the kernel uses by hand.
  void reserve_flag(const Instruction& instruction) {
    if (!info(instruction.opcode).has(Trait::sets_flag) &&
        !info(instruction.opcode).has(Trait::waits_for_flag)) {
      return;
    }
    const auto pipe = [&](size_t position) {
      const std::string& name = tree_.program.strings.at(instruction.operands[position].value);
      return tree_.program.at(instruction.location, [&] { return chip_.pipe_id(name); });
    };
    const Operand& id = instruction.operands[2];
    const bool is_known =
        id.kind == Operand::Kind::immediate && id.value >= 0 && id.value < kMostFlags;
    reserved_[{pipe(0), pipe(1)}] |= is_known ? 1U << id.value : ~0U;
  }

  unsigned usable_ids(const PipePair& pair) { return ((1U << chip_.flags) - 1) & ~reserved_[pair]; }

  Operand pipe_name(PipeId pipe) { return tree_.text(chip_.pipes[pipe].name); }

  Node flag(Opcode opcode, const Wait& wait, int id, const Location& location) {
    Node node = instruction_node(
        opcode, {pipe_name(wait.from), pipe_name(wait.to), Operand::immediate(id)}, location);
    node.automatic = true;
    return node;
  }

  /// A carried flag holds its id throughout the loop. One id of each pair stays for the others.
  std::optional<int> take_carried_id(const PipePair& pair, FlagIds& used, FlagIds& carried) {
    const unsigned free = usable_ids(pair) & ~used[pair];
    if (free == 0 || std::popcount(usable_ids(pair) & ~carried[pair]) < 2) {
      return std::nullopt;
    }
    const int id = std::countr_zero(free);
    used[pair] |= 1U << id;
    carried[pair] |= 1U << id;
    return id;
  }

  void insert(const std::vector<std::vector<Wait>>& waits, const std::vector<FlagIds>& inner_flags,
              Sequence& sequence, Node* loop, FlagIds& used) {
    std::vector<Gap> gaps(sequence.size() + 1);
    const auto location_of = [&](size_t index) { return sequence[index].instruction.location; };
    const auto connect = [&](const Wait& wait, int id, size_t set_gap, size_t consumer) {
      gaps[set_gap].sets.push_back(flag(Opcode::set_flag, wait, id, location_of(wait.producer)));
      gaps[consumer].waits.push_back(flag(Opcode::wait_flag, wait, id, location_of(consumer)));
    };

    FlagIds carried;
    std::vector<std::vector<Wait>> others(waits.size());
    for (size_t index = 0; index < waits.size(); ++index) {
      for (const Wait& wait : waits[index]) {
        const bool is_carried_flag = wait.is_carried && wait.from != wait.to;
        if (const auto id = is_carried_flag ? take_carried_id({wait.from, wait.to}, used, carried)
                                            : std::nullopt) {
          connect(wait, *id, wait.producer + 1, index);
          loop->carried.push_back(
              flag(Opcode::set_flag, wait, *id, loop->instruction.location).instruction);
        } else {
          others[index].push_back(wait);
        }
      }
    }

    // For each id, the first gap from which it is free.
    std::map<PipePair, std::array<size_t, kMostFlags>> free_from;
    for (size_t index = 0; index < others.size(); ++index) {
      for (const Wait& wait : others[index]) {
        const PipePair pair{wait.from, wait.to};
        const unsigned ids = usable_ids(pair) & ~carried[pair];
        if (chip_.ordering != Ordering::flags || wait.from == wait.to || ids == 0) {
          gaps[index].waits.push_back(wait_without_flag(wait, location_of(index)));
          continue;
        }
        // A later set covers more, so it can wait for an id; one at the top of the body covers the
        // previous trip.
        const size_t earliest = wait.is_carried ? 0 : wait.producer + 1;
        std::pair best{gaps.size(), 0};
        for (int id = 0; id < chip_.flags; ++id) {
          if ((ids >> id & 1U) != 0) {
            best = std::min(best, {std::max(earliest, free_from[pair][id]), id});
          }
        }
        connect(wait, best.second, best.first, index);
        free_from[pair][best.second] = index + 1;
        used[pair] |= 1U << best.second;
      }
      for (const auto& [pair, ids] : inner_flags[index]) {
        for (unsigned rest = ids; rest != 0; rest &= rest - 1) {
          free_from[pair][std::countr_zero(rest)] = index + 1;
        }
      }
    }

    Sequence merged;
    merged.reserve(
        std::transform_reduce(gaps.begin(), gaps.end(), sequence.size(), std::plus{},
                              [](const Gap& gap) { return gap.sets.size() + gap.waits.size(); }));
    for (size_t index = 0; index < gaps.size(); ++index) {
      append(merged, std::move(gaps[index].sets));
      append(merged, std::move(gaps[index].waits));
      if (index < sequence.size()) {
        merged.push_back(std::move(sequence[index]));
      }
    }
    sequence = std::move(merged);
  }

  Node wait_without_flag(const Wait& wait, const Location& location) {
    if (chip_.ordering != Ordering::flags) {
      return instruction_node(Opcode::drain, {pipe_name(wait.from)}, location);
    }
    return wait.from == wait.to
               ? instruction_node(Opcode::barrier, {pipe_name(wait.from)}, location)
               : tree_.barrier_all(location);
  }

  Tree& tree_;
  const Chip& chip_;
  const Operand all_;
  FlagIds reserved_{};
};

}  // namespace

void synchronise(Tree& tree, const Chip& chip) {
  Synchroniser(tree, chip).run(tree.root, nullptr, true);
}

}  // namespace npusim::lowering
