#pragma once

#include <cstdint>

namespace npusim {

enum class Access : uint8_t { read, write, modify, atomic };

}  // namespace npusim
