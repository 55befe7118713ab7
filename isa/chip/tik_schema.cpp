// What TIK tells a kernel about the chip, and lets it do there. Only the Python package reads it.

#include <utility>

#include "isa/chip/schema.h"

namespace npusim {

void declare_tik(ChipBinder& binder) {
  constexpr std::pair<std::string_view, std::string_view> kTexts[] = {
      {"socs", "The values of soc_version that select it, the usual one first."},
      {"profiles", "The architectures and versions of Dprofile that select it, as v100/mini."},
      {"short_name", "Its SHORT_SOC_VERSION."},
      {"product", "What Dprofile calls it."},
      {"conversions", "Patterns of vconv's types and modes, as api_check_support spells them."},
      {"features", "The calls and forms of calls that only some chips have."},
  };
  binder.enter("tik");
  for (const auto& [key, summary] : kTexts) {
    if (std::string text; binder.has(key)) {
      binder.declare(key, text, summary);
    }
  }
  if (int64_t bytes = 0; binder.has("l2_bytes")) {
    binder.declare("l2_bytes", bytes, {"bytes", 0, 1 << 30},
                   "Its L2_SIZE, if that is not the size of the modelled cache.");
  }
}

}  // namespace npusim
