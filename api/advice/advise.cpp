#include "api/advice/advise.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>

#include "api/advice/topics.h"
#include "isa/wording.h"
#include "sim/host_threads.h"

namespace npusim::api {
namespace {

/// Whether a change removes the cause that a bound is about.
bool answers(const Advice& change, const Advice& bound) {
  return change.topic == bound.topic ||
         (bound.topic == "stall" && std::ranges::count(change.lines, bound.lines[0]) != 0);
}

}  // namespace

std::vector<Advice> advise(const Request& request, const Prepared& prepared, SharedWork& shared,
                           const Result& base) {
  using namespace advice;
  shared.keeps_references = true;
  Found all;
  const auto try_topics = [&](std::initializer_list<Found (*)(const Trials&)> topics) {
    std::vector<Found> found(topics.size());
    const auto work = [&](size_t index, const Poll& poll) {
      found[index] = std::data(topics)[index](Trials(request, prepared, shared, base, poll));
    };
    watched_parallel_for(topics.size(), host_threads(request.launch.threads), work,
                         [&](size_t) { request.launch.poll_if_set(); });
    for (Found& some : found) {
      std::ranges::move(some, std::back_inserter(all));
    }
  };
  const auto gain = [&](const Advice& each) { return base.cycles - each.cycles; };

  try_topics({barriers, parameters, banks, second_buffers, cores, flags, free_stalls, l2_cache,
              dense_copy, aligned_rows});
  const Found specific = all;
  std::erase_if(all, [&](const Advice& bound) {
    return bound.is_bound && std::ranges::any_of(specific, [&](const Advice& change) {
             return !change.is_bound && answers(change, bound) && 2 * gain(change) >= gain(bound);
           });
  });
  // Any kernel is faster without its work, so these would bury a cause that has been found.
  constexpr int64_t kPartsOfCoreTime = 20;
  const int64_t little = (base.cycles - base.simulation.timing.launch_cycles) / kPartsOfCoreTime;
  if (std::ranges::all_of(all, [&](const Advice& each) { return gain(each) < little; })) {
    try_topics({free_line, free_pipe});
  }

  std::ranges::stable_sort(all, {}, &Advice::cycles);
  for (Advice& each : all) {
    each.text = reword(each.text, base.program->dialect);
  }
  return all;
}

}  // namespace npusim::api
