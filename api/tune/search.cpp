#include "api/tune/search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "isa/lists.h"

namespace npusim::api {
namespace {

int64_t usual_budget(double space) {
  constexpr double kSweptWhole = 64;
  return static_cast<int64_t>(space <= kSweptWhole ? space : std::clamp(space / 10, 40.0, 500.0));
}

}  // namespace

Search::Search(const std::vector<Axis>& axes, int64_t budget, uint64_t seed)
    : space_(axes),
      budget_(static_cast<int64_t>(
          std::min<double>(space_.size(), budget != 0 ? budget : usual_budget(space_.size())))),
      random_(seed) {}

std::vector<Parameters> Search::ask() {
  constexpr int64_t kMostRounds = 40;
  batch_.clear();
  const int64_t unfit = std::ssize(tried_) - evaluated_;
  const auto count = static_cast<size_t>(
      std::min(budget_ - evaluated_, std::max<int64_t>(4, budget_ / kMostRounds)));
  const bool tries_all = static_cast<double>(budget_) >= size();
  if (tries_all || unfit < 4 * budget_) {
    // The first fifth is drawn at random.
    if (!tries_all && 5 * evaluated_ >= budget_ && !leaders().empty()) {
      choose(count);
    }
    for (std::optional<Point> point; batch_.size() < count && (point = random_point());) {
      take(*point);
    }
  }
  return mapped(batch_, [&](const Point& point) { return space_.parameters_at(point); });
}

void Search::tell(std::span<const Time> times) {
  for (size_t at = 0; at < std::min(times.size(), batch_.size()); ++at) {
    tried_[batch_[at]] = times[at];
    evaluated_ += times[at] ? 1 : 0;
  }
}

void Search::take(const Point& point) {
  tried_.try_emplace(point);
  batch_.push_back(point);
}

std::optional<Space::Point> Search::random_point() {
  if (static_cast<double>(tried_.size()) >= size()) {
    return std::nullopt;
  }
  Point point(space_.dimensions().size());
  do {
    for (size_t at = 0; at < point.size(); ++at) {
      point[at] = static_cast<int>(random_() % space_.dimensions()[at].values.size());
    }
  } while (tried_.contains(point));
  return point;
}

std::vector<const Space::Point*> Search::leaders() const {
  std::vector<const Point*> leaders;
  for (const auto& [point, time] : tried_) {
    if (time && std::isfinite(*time)) {
      leaders.push_back(&point);
    }
  }
  std::ranges::stable_sort(leaders, {}, [&](const Point* point) { return tried_.at(*point); });
  return leaders;
}

std::vector<Space::Point> Search::neighbours_of(const Point& point) const {
  constexpr int kReach = 48;
  std::vector<Point> neighbours;
  const auto add = [&](const Point& other) {
    for (size_t at = 0; at < other.size(); ++at) {
      if (other[at] < 0 || other[at] >= std::ssize(space_.dimensions()[at].values)) {
        return;
      }
    }
    if (!tried_.contains(other)) {
      neighbours.push_back(other);
    }
  };
  for (size_t at = 0; at < point.size(); ++at) {
    for (int step = -kReach; step <= kReach; ++step) {
      Point other = point;
      other[at] += step;
      add(other);
      for (size_t second = 0; second < at && std::abs(step) == 1; ++second) {
        for (const int turn : {-1, 1}) {
          Point diagonal = other;
          diagonal[second] += turn;
          add(diagonal);
        }
      }
    }
  }
  return neighbours;
}

void Search::choose(size_t count) {
  constexpr double kClose = 0.02;
  constexpr size_t kLeaders = 5;
  constexpr int kSamples = 500;
  constexpr double kLeastChanceToFit = 0.2;
  const std::vector<const Point*> best = leaders();
  const double least = *tried_.at(*best[0]);
  std::vector<Forest::Sample> times;
  std::vector<Forest::Sample> fits;
  for (const auto& [point, time] : tried_) {
    fits.push_back({point, time ? 1.0 : 0.0});
    if (time) {
      // Small differences matter near the best, and large ones only as a direction.
      const double excess = least > 0 ? std::min(*time / least, kLost) - 1 : 0;
      times.push_back({point, std::log(excess + kClose)});
    }
  }
  const Forest model(times, random_);
  const Forest fit(fits, random_);

  std::set<Point> all;
  for (const Point* leader : std::span(best).first(std::min<size_t>(best.size(), kLeaders))) {
    for (Point& point : neighbours_of(*leader)) {
      all.insert(std::move(point));
    }
  }
  for (int sample = 0; sample < kSamples; ++sample) {
    if (const auto point = random_point()) {
      all.insert(*point);
    }
  }
  struct Candidate {
    const Point* point;
    Forest::Estimate time;
  };
  std::vector<Candidate> candidates;
  for (const Point& point : all) {
    if (fit.estimate(point).mean >= kLeastChanceToFit) {
      candidates.push_back({&point, model.estimate(point)});
    }
  }
  while (batch_.size() < count && !candidates.empty()) {
    // Each takes its own weight for what the model does not know.
    const double daring = 2 * uniform(random_);
    const auto chosen = std::ranges::min_element(candidates, {}, [&](const Candidate& candidate) {
      return candidate.time.mean - daring * candidate.time.deviation;
    });
    take(*chosen->point);
    candidates.erase(chosen);
  }
}

}  // namespace npusim::api
