#include "sim/scalar/host_loop.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>

namespace npusim {
namespace {

/// The elements of its window that a hoisted access is about to touch.
struct StridedElements {
  uint64_t first = 0;
  int64_t stride = 0;
  /// For how many trips they lie in the window.
  uint64_t trips = 0;
};

void mark(StridedElements elements, int64_t count, uint8_t* marks) {
  const auto [first, stride, trips] = elements;
  if (stride == 1 || stride == -1) {
    std::fill_n(marks + (stride == 1 ? first : first + 1 - count), count, 1);
    return;
  }
  for (int64_t trip = stride == 0 ? std::min<int64_t>(count, 1) : count; trip-- > 0;) {
    marks[first + trip * stride] = 1;
  }
}

StridedElements elements_of(const StridedAddress& address, int element_bytes,
                            const ScalarWindow& window, const uint64_t* registers) {
  const uint64_t first = window.element_at(value_of(address.first, registers), element_bytes);
  const uint64_t end = window.elements - std::min(window.elements, address.spread);
  const auto bytes = static_cast<int64_t>(value_of(address.stride, registers));
  const int64_t stride = bytes / element_bytes;
  return {first, stride,
          first >= end                 ? 0
          : bytes % element_bytes != 0 ? 1
          : stride > 0                 ? 1 + (end - 1 - first) / stride
          : stride < 0                 ? 1 + first / -static_cast<uint64_t>(stride)
                                       : UINT64_MAX};
}

/// Generated code lacks the signature that a sanitizer looks for before a function.
__attribute__((no_sanitize("undefined"))) uint64_t call(LoopCode* code, auto... arguments) {
  return code(arguments...);
}

}  // namespace

HostLoop::HostLoop(const Program& program, const DecodedProgram& decoded, const ScalarUnit& scalar,
                   std::span<LoopStep> steps, const Strides& strides)
    : shortest_trip_(strides.shortest_trip) {
  add_sites(program, scalar.memory(), steps, strides);
  for (const LoopStep& step : steps) {
    first_instruction_ = std::min(
        {first_instruction_, step.instruction, step.branch ? step.branch->target : UINT32_MAX});
  }
  for (LoopStep& step : steps) {
    const auto renumber = [&](auto& reg) {
      reg = slot_of(reg, scalar.suspects());
      step.suspects |= slots_[reg].suspect;
    };
    for (LoopStep::Source& source : step.sources) {
      if (source.is_register) {
        renumber(source.value);
      }
    }
    if (step.result) {
      renumber(step.result->reg);
      if (auto& last_read = step.result->last_read) {
        last_read = std::clamp(*last_read, step.instruction, steps.back().instruction + 1) -
                    first_instruction_;
      }
    }
    if (step.branch) {
      renumber(step.branch->counter);
      branches_.push_back({step.instruction, step.branch->target, step.branch->counter,
                           decoded.ops[step.instruction].cycles});
      step.branch->target -= first_instruction_;
    }
    step.instruction -= first_instruction_;
  }
}

void HostLoop::add_sites(const Program& program, const ScalarMemory& memory,
                         std::span<LoopStep> steps, const Strides& strides) {
  // A guarded load needs a store's marks at once.
  const auto is_guarded = [&](const LoopStep& step) {
    return step.window && memory.history(*step.window).value_or(WindowHistory{}).is_guarded;
  };
  // Which of its elements were touched is not known afterwards.
  const auto holds_table = [&](uint32_t site, uint64_t spread) {
    return memory.history(site) == WindowHistory{} && memory.window(site).elements > spread;
  };
  const bool reads_back = std::ranges::any_of(steps, is_guarded);
  for (LoopStep& step : steps) {
    if (!step.window) {
      continue;
    }
    Site& site = sites_.emplace_back(
        Site{step.instruction, *step.window, size_of(program.instructions[step.instruction].type),
             memory.history(*step.window).value_or(WindowHistory{true, true})});
    if (const auto address = strides.addresses.find(step.instruction);
        address != strides.addresses.end() && !(step.result ? is_guarded(step) : reads_back) &&
        (address->second.spread == 0 || holds_table(*step.window, address->second.spread))) {
      site.hoisted = address->second;
      site.history = {.has_marks = address->second.spread == 0};
      step.is_hoisted = true;
    }
    step.history = site.history;
    *step.window -= sites_.front().window;
  }
}

uint32_t HostLoop::slot_of(Register reg, std::span<const uint8_t> suspects) {
  const size_t slot = std::ranges::find(slots_, reg, &Slot::reg) - slots_.begin();
  if (slot == slots_.size()) {
    slots_.push_back({reg, suspects.empty() ? 0 : uint64_t{suspects[reg]} << slot % 64});
  }
  return slot;
}

std::optional<LoopExit> HostLoop::run(uint32_t entry, uint64_t* registers, Machine& machine) const {
  boost::container::small_vector<StridedElements, 8> strided(sites_.size());
  uint64_t trips = machine.fuel + 1;
  for (size_t at = 0; at < sites_.size(); ++at) {
    const Site& site = sites_[at];
    const ScalarWindow& window = machine.windows[site.window];
    if (site.hoisted) {
      strided[at] = elements_of(*site.hoisted, site.element_bytes, window, registers);
      trips = std::min(trips, strided[at].trips);
    }
    if (trips == 0 || (window.marks != nullptr && !site.history.has_marks) ||
        (window.is_guarded && !site.history.is_guarded)) {
      return std::nullopt;
    }
  }
  boost::container::small_vector<uint64_t, 64> frame(slots_.size(), boost::container::default_init);
  uint64_t tainted = 0;
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    const auto [reg, suspect] = slots_[slot];
    frame[slot] = registers[reg];
    if (machine.is_tainted[reg] != 0) {
      if (suspect == 0) {
        return std::nullopt;
      }
      tainted |= suspect;
    }
  }

  // The code pauses before a hoisted access can leave its window.
  const int64_t given = std::min(machine.fuel, static_cast<int64_t>(trips - 1) * shortest_trip_);
  int64_t left = given;
  const uint64_t code_exit =
      call(code, entry - first_instruction_, frame.data(),
           machine.windows + (sites_.empty() ? 0 : sites_.front().window), tainted, &left);
  machine.fuel += left - given;
  const LoopExit exit{first_instruction_ + static_cast<uint32_t>(code_exit / 2),
                      code_exit % 2 != 0 || (left < 0 && machine.fuel >= 0)};

  const auto times_taken = [&](const Branch& branch) {
    return static_cast<int64_t>(frame[branch.counter_slot] -
                                registers[slots_[branch.counter_slot].reg]);
  };
  for (const Branch& branch : branches_) {
    machine.cycles += times_taken(branch) * branch.cycles;
  }
  for (size_t at = 0; at < sites_.size(); ++at) {
    const Site& site = sites_[at];
    // It ran as often as control arrived up to it, less how often it departed before it.
    const auto up_to = [&](uint32_t instruction) {
      return instruction <= site.instruction ? 1 : 0;
    };
    int64_t runs = up_to(entry) - up_to(exit.instruction);
    for (const Branch& branch : branches_) {
      runs += times_taken(branch) * (up_to(branch.target) - up_to(branch.instruction + 1));
    }
    const ScalarWindow& window = machine.windows[site.window];
    machine.cycles += runs * window.cost;
    if (site.hoisted && window.marks != nullptr) {
      mark(strided[at], runs, window.marks);
    }
  }
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    registers[slots_[slot].reg] = frame[slot];
  }
  return exit;
}

}  // namespace npusim
