#include "tests/findings/naive_model.h"

#include <algorithm>

namespace npusim::test {

NaiveModel::NaiveModel(const std::vector<uint8_t>& x, int y_bytes, int ub_bytes) {
  for (const uint8_t value : x) {
    memories_[kX].push_back({.value = value, .defined = true});
  }
  memories_[kY].resize(y_bytes);
  memories_[kUb].resize(ub_bytes);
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

void NaiveModel::work(NaivePipe pipe, int line, const std::vector<Assignment>& assignments) {
  const int id = static_cast<int>(issued_.size());
  issued_.push_back(pipe);
  std::vector<Byte> results;
  for (const Assignment& assignment : assignments) {
    Byte& result = results.emplace_back(Byte{.value = assignment.constant, .defined = true});
    for (const Place& place : assignment.from) {
      const Byte& source = at(place);
      result.value += source.value;
      result.defined = result.defined && source.defined;
      if (source.is_racy || std::ranges::any_of(source.history, [&](const Touch& touch) {
            return touch.writes && is_unordered(touch, pipe);
          })) {
        racing_lines.insert(line);
      }
    }
  }
  for (size_t i = 0; i < assignments.size(); ++i) {
    Byte& target = at(assignments[i].to);
    const bool changes = target.value != results[i].value;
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
    target.changed = target.changed || (target.written && changes);
    target.value = results[i].value;
    target.defined = results[i].defined;
    target.written = true;
  }
  for (const Assignment& assignment : assignments) {
    at(assignment.to).history.push_back({id, core_, pipe, true});
    for (const Place& place : assignment.from) {
      at(place).history.push_back({id, core_, pipe, false});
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

bool NaiveModel::has_undefined_output() const {
  return std::ranges::any_of(memories_[kY],
                             [](const Byte& byte) { return byte.written && !byte.defined; });
}

}  // namespace npusim::test
