#pragma once

// Matmul, composed from the basic calls; docs/ascend-c-matmul.md describes it.

#include "cube_tiling.h"

namespace AscendC::detail {
/// lib/matmul_intf.h specialises it: a source defines ASCENDC_CUBE_ONLY after this header was read.
template <class Anything, class = void>
constexpr bool kIsCubeOnly = false;
}  // namespace AscendC::detail

// clang-format off
#ifndef __NPUSIM_UNNAMED /* Matmul MatmulImpl MatmulType MatmulConfig matmul_intf TSCM
    GetMmDstType CFG_NORM CFG_MDL */
// clang-format on

#include "server.h"

namespace AscendC {

/// Does the work on the core that calls it.
template <class A, class B, class C, class Bias = C, const auto& cfg = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy>
using MatmulImpl = detail::MatmulObject<false, A, B, C, Bias, cfg, Callbacks, Policy<cfg>>;

/// On a chip with separate cores, the vector cores' objects are clients of the cube core.
template <class A, class B, class C, class Bias = C, const auto& cfg = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy>
using Matmul = detail::MatmulObject<g_coreType != MIX && !detail::kIsCubeOnly<A>, A, B, C, Bias,
                                    cfg, Callbacks, Policy<cfg>>;

}  // namespace AscendC

namespace matmul = AscendC;

#endif
