#pragma once

#include <string>

#include "isa/chip.h"

namespace npusim::sources::host {

/// "NAME=VALUE" for the environment of host code, whose PlatformAscendC then describes this chip.
/// If `cores` is not 0, the chip has only so many vector cores.
std::string platform_variable(const Chip& chip, int cores = 0);

/// The value of a parameter that a chip's file may lack, such as "tik.short_name"; else empty.
std::string chip_fact(const Chip& chip, std::string_view name);

}  // namespace npusim::sources::host
