#include "tests/findings/naive_model.h"

#include <algorithm>

namespace npusim::test {
namespace {

using Rule = Assignment::Rule;

bool overlaps_itself(const std::vector<Assignment>& assignments, NaiveOverlap overlap) {
  std::map<Place, std::set<int>> writers;
  for (const Assignment& assignment : assignments) {
    writers[assignment.to].insert(assignment.repeat);
  }
  // Each pair of a repeat and a source operand.
  std::set<std::pair<int, size_t>> sharing;
  std::set<std::pair<int, size_t>> shifted;
  for (const Assignment& assignment : assignments) {
    for (size_t operand = 0; operand < assignment.from.size(); ++operand) {
      const Place& source = assignment.from[operand];
      if (source != assignment.to) {
        shifted.emplace(assignment.repeat, operand);
      }
      if (source.memory != kUb || !writers.contains(source)) {
        continue;
      }
      if (overlap == NaiveOverlap::nothing || *writers[source].begin() < assignment.repeat) {
        return true;
      }
      if (writers[source].contains(assignment.repeat)) {
        sharing.emplace(assignment.repeat, operand);
      }
    }
  }
  return overlap == NaiveOverlap::in_place &&
         std::ranges::any_of(sharing, [&](const auto& each) { return shifted.contains(each); });
}

}  // namespace

NaiveModel::NaiveModel(const std::vector<uint8_t>& x, int y_bytes, int ub_bytes) {
  for (const uint8_t value : x) {
    memories_[kX].push_back({.value = value, .undefined_bits = 0});
  }
  memories_[kY].resize(y_bytes);
  memories_[kUb].resize(ub_bytes);
}

void NaiveModel::clear_y() {
  std::ranges::fill(memories_[kY], Byte{.value = 0, .undefined_bits = 0, .written = true});
}

void NaiveModel::begin_core() {
  ++core_;
  std::ranges::fill(memories_[kUb], Byte{});
  flags_.clear();
}

bool NaiveModel::is_unordered(const Touch& earlier, NaivePipe pipe) const {
  const bool in_issue_order = earlier.pipe == kS && (pipe == kS || !earlier.writes);
  const Knowledge& known = known_[pipe];
  return earlier.core == core_ && !in_issue_order &&
         !(earlier.id < std::ssize(known) && known[earlier.id]);
}

NaiveModel::Byte NaiveModel::evaluate(const Assignment& assignment, int line) {
  Byte result{.value = 0, .undefined_bits = 0};
  const auto depend = [&](const Byte& source, int on_bits, int result_bits) {
    if ((source.undefined_bits & on_bits) != 0) {
      result.undefined_bits |= result_bits;
      result.first_uses.insert(source.first_uses.begin(), source.first_uses.end());
      if (!source.written) {
        result.first_uses.insert(line);
      }
    }
  };
  const auto move = [&](const Byte& source) {
    result.value = source.value;
    depend(source, 0xff, source.undefined_bits);
  };
  const std::vector<Place>& from = assignment.from;
  switch (assignment.rule) {
    case Rule::move: move(at(from[0])); break;
    case Rule::sum:
      result.value = assignment.constant;
      for (const Place& place : from) {
        result.value += at(place).value;
        depend(at(place), 0xff, 0xff);
      }
      break;
    case Rule::compare:
      for (size_t bit = 0; bit < from.size(); ++bit) {
        result.value |= at(from[bit]).value >= assignment.constant ? 1 << bit : 0;
        depend(at(from[bit]), 0xff, 1 << bit);
      }
      break;
    case Rule::select:
      move(at(from[(at(from[0]).value >> assignment.constant & 1) != 0 ? 1 : 2]));
      depend(at(from[0]), 1 << assignment.constant, 0xff);
      break;
  }
  return result;
}

void NaiveModel::work(NaivePipe pipe, int line, const std::vector<Assignment>& assignments,
                      NaiveOverlap overlap) {
  const int id = static_cast<int>(issued_.size());
  issued_.push_back(pipe);
  if (overlaps_itself(assignments, overlap)) {
    self_overlapping_lines.insert(line);
  }
  // A program whose stores add does nothing else to `y`, so they race with nothing there.
  const bool is_atomic = pipe == kMte3 && assignments[0].rule == Rule::sum;
  std::vector<Byte> results;
  for (const Assignment& assignment : assignments) {
    results.push_back(evaluate(assignment, line));
    for (const Place& place : assignment.from) {
      const Byte& source = at(place);
      if (source.is_racy || std::ranges::any_of(source.history, [&](const Touch& touch) {
            return touch.writes && is_unordered(touch, pipe);
          })) {
        racing_lines.insert(line);
      }
    }
  }
  for (size_t i = 0; i < assignments.size(); ++i) {
    Byte& target = at(assignments[i].to);
    // Undefined data equals defined data only by chance.
    const bool changes = target.value != results[i].value ||
                         (target.undefined_bits != 0 && results[i].undefined_bits == 0);
    bool overwrites_unordered = false;
    for (const Touch& touch : target.history) {
      if (!is_unordered(touch, pipe)) {
        continue;
      }
      overwrites_unordered = overwrites_unordered || touch.writes;
      if (touch.writes && changes && touch.pipe == kMte2 && pipe == kMte2) {
        target.is_racy = loads_collided = true;
      } else if (!touch.writes || changes) {
        racing_lines.insert(line);
      }
    }
    target.is_racy = target.is_racy && overwrites_unordered;
    target.changed = target.changed || (target.written && changes && !is_atomic);
    target.value = results[i].value;
    target.undefined_bits = results[i].undefined_bits;
    target.first_uses = results[i].first_uses;
    target.written = true;
  }
  for (const Assignment& assignment : assignments) {
    const auto touch = [&](const Place& place, bool writes) {
      if (!is_atomic || place.memory != kY) {
        at(place).history.push_back({id, core_, pipe, writes});
      }
    };
    touch(assignment.to, true);
    for (const Place& place : assignment.from) {
      touch(place, false);
    }
  }
}

NaiveModel::Knowledge NaiveModel::completion(NaivePipe pipe) const {
  Knowledge knowledge = known_[pipe];
  knowledge.resize(issued_.size());
  for (size_t id = 0; id < issued_.size(); ++id) {
    knowledge[id] = knowledge[id] || issued_[id] == pipe;
  }
  return knowledge;
}

void NaiveModel::learn(NaivePipe pipe, const Knowledge& knowledge) {
  for (const NaivePipe learner : {kS, kV, kMte2, kMte3}) {
    known_[learner].resize(issued_.size());
    for (size_t id = 0; id < knowledge.size() && (learner == pipe || pipe == kS); ++id) {
      known_[learner][id] = known_[learner][id] || knowledge[id];
    }
  }
}

void NaiveModel::set_flag(NaivePipe from, NaivePipe to) {
  flags_[{from, to}].push_back(completion(from));
}

void NaiveModel::wait_flag(NaivePipe from, NaivePipe to) {
  learn(to, flags_[{from, to}].front());
  flags_[{from, to}].pop_front();
}

void NaiveModel::barrier(NaivePipe pipe) { learn(pipe, completion(pipe)); }

void NaiveModel::barrier_all() { learn(kS, Knowledge(issued_.size(), true)); }

std::vector<uint8_t> NaiveModel::y() const {
  std::vector<uint8_t> values(memories_[kY].size());
  std::ranges::transform(memories_[kY], values.begin(), &Byte::value);
  return values;
}

bool NaiveModel::cores_overlap() const {
  return std::ranges::any_of(memories_[kY], [](const Byte& byte) {
    return byte.changed && byte.history.front().core != byte.history.back().core;
  });
}

bool NaiveModel::has_unwritten_output() const {
  return !std::ranges::all_of(memories_[kY], &Byte::written);
}

std::vector<int> NaiveModel::undefined_output() const {
  std::vector<int> offsets;
  for (int offset = 0; offset < std::ssize(memories_[kY]); ++offset) {
    if (memories_[kY][offset].written && memories_[kY][offset].undefined_bits != 0) {
      offsets.push_back(offset);
    }
  }
  return offsets;
}

}  // namespace npusim::test
