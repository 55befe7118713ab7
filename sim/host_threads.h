#pragma once

namespace npusim {

/// Launch::threads, but no more than the host lets this process use.
int host_threads(int wanted);

}  // namespace npusim
