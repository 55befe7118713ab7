#pragma once

namespace npusim {

/// The parameters of the timing model.
struct ChipTiming {};

}  // namespace npusim
