#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "traces/run_view.h"

namespace npusim::traces {

/// All that the page shows of one run. It takes one of `shares` parts of the page's room for code.
nlohmann::json run_data(const RunView& run, size_t shares);

}  // namespace npusim::traces
