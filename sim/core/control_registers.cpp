#include "sim/core/control_registers.h"

#include <fmt/format.h>

#include <string_view>

namespace npusim {
namespace {

constexpr uint64_t kAllLanes = ~uint64_t{0};

}  // namespace

ControlRegisters::Slots ControlRegisters::initial() {
  Slots slots{};
  for (const Control mask : {Control::mask_low, Control::mask_high}) {
    slots[static_cast<size_t>(mask)] = {.value = kAllLanes, .is_set = false};
  }
  slots[static_cast<size_t>(Control::deq_scale)].is_set = false;
  return slots;
}

bool ControlRegisters::report_unset(Control control) {
  const bool is_scale = control == Control::deq_scale;
  // One finding serves both words of the mask.
  Finding* finding = control == Control::mask_high
                         ? nullptr
                         : reporter_.report(FindingKind::state_misuse, Severity::warning);
  if (finding != nullptr) {
    finding->message = fmt::format(
        "this uses the {}, which this kernel never set; on a card it is what the last kernel left",
        is_scale ? "dequantisation scale" : "vector mask");
    finding->hint = is_scale ? "put `set_control deq_scale, SCALE` before it"
                             : "put `set_mask -1, -1` before it";
  }
  return is_scale;
}

void ControlRegisters::end_block() {
  const auto check = [&](Control control, bool is_changed, std::string_view state,
                         std::string_view reset) {
    if (!is_changed || slot(control).setter == kNone) {
      return;
    }
    reporter_.at(slot(control).setter);
    if (Finding* finding = reporter_.report(FindingKind::state_misuse, Severity::warning)) {
      finding->message = fmt::format("{} at exit, and would survive into the next kernel", state);
      finding->hint = fmt::format("put `{}` after its last use", reset);
    }
  };
  const Control word =
      slot(Control::mask_low).value != kAllLanes ? Control::mask_low : Control::mask_high;
  check(word, slot(word).value != kAllLanes, "this mask is still set", "set_mask -1, -1");
  check(Control::counter, slot(Control::counter).value != 0, "counter mode is still on",
        "set_control counter, 0");
  check(Control::atomic, slot(Control::atomic).value != 0, "atomic mode is still on",
        "set_control atomic, 0");
  slots_ = initial();
}

}  // namespace npusim
