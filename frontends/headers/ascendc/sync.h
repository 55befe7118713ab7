#pragma once

// Flags and barriers between a core's pipes.

#include "language.h"

namespace AscendC {

// clang-format off
#define __NPUSIM_EVENTS(X) \
  X(MTE2, MTE1) X(MTE1, MTE2) X(MTE1, M) X(M, MTE1) X(MTE2, V) X(V, MTE2) X(MTE3, V) X(V, MTE3) \
  X(M, V) X(V, M) X(V, V) X(MTE3, MTE1) X(MTE1, MTE3) X(MTE1, V) X(MTE2, M) X(M, MTE2) X(V, MTE1) \
  X(M, FIX) X(FIX, M) X(MTE3, MTE2) X(MTE2, MTE3) X(S, V) X(V, S) X(S, MTE2) X(MTE2, S) X(S, MTE3) \
  X(MTE3, S) X(MTE2, FIX) X(FIX, MTE2) X(FIX, S) X(M, S) X(FIX, MTE3) X(MTE1, FIX) X(FIX, MTE1) \
  X(FIX, FIX)
// clang-format on
#define __NPUSIM_EVENT_NAME(from, to) from##_##to,
enum class HardEvent : uint8_t { __NPUSIM_EVENTS(__NPUSIM_EVENT_NAME) MAX };
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
using TEventID = int8_t;
constexpr TEventID INVALID_TEVENTID = -1;

namespace detail {

struct Event {
  pipe_t from;
  pipe_t to;
  const char* name;
};
#define __NPUSIM_EVENT(from, to) {PIPE_##from, PIPE_##to, #from "_" #to},
inline constexpr Event kEvents[] = {__NPUSIM_EVENTS(__NPUSIM_EVENT)};
template <HardEvent event>
constexpr Event kEvent = kEvents[static_cast<int>(event)];

/// By pipe_t.
inline constexpr const char* kPipeNames[] = {"s",   "v", "m", "mte1", "mte2", "mte3",
                                             "all", "",  "",  "",     "fix"};

/// A core passes by the flags and barriers of the other kind's pipes.
__NPUSIM_CALL constexpr bool IsOnThisCore(pipe_t pipe) {
  return pipe == PIPE_V                                            ? g_coreType != AIC
         : pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX ? g_coreType != AIV
                                                                   : true;
}

}  // namespace detail
}  // namespace AscendC

__NPUSIM_CALL void pipe_barrier(pipe_t pipe) {
  if (AscendC::detail::IsOnThisCore(pipe)) {
    __npusim("barrier ?", AscendC::detail::kPipeNames[pipe]);
  }
}
__NPUSIM_CALL void set_flag(pipe_t from, pipe_t to, int32_t id) {
  using namespace AscendC::detail;
  if (from == to) {
    pipe_barrier(from);
  } else if (IsOnThisCore(from) && IsOnThisCore(to)) {
    __npusim("set_flag ? ?", kPipeNames[from], kPipeNames[to], id);
  }
}
__NPUSIM_CALL void wait_flag(pipe_t from, pipe_t to, int32_t id) {
  using namespace AscendC::detail;
  if (from != to && IsOnThisCore(from) && IsOnThisCore(to)) {
    __npusim("wait_flag ? ?", kPipeNames[from], kPipeNames[to], id);
  }
}

namespace AscendC {

template <pipe_t pipe>
__NPUSIM_CALL void PipeBarrier() {
  pipe_barrier(pipe);
}
template <HardEvent event>
__NPUSIM_CALL void SetFlag(int32_t id) {
  set_flag(detail::kEvent<event>.from, detail::kEvent<event>.to, id);
}
template <HardEvent event>
__NPUSIM_CALL void WaitFlag(int32_t id) {
  wait_flag(detail::kEvent<event>.from, detail::kEvent<event>.to, id);
}
/// Waits for the scalar unit's own accesses, which npusim completes in order.
template <MemDsbT>
__NPUSIM_CALL void DataSyncBarrier() {}

template <pipe_t from, pipe_t to>
class TQueSync {
 public:
  __NPUSIM_CALL void SetFlag(TEventID id) { set_flag(from, to, id); }
  __NPUSIM_CALL void WaitFlag(TEventID id) { wait_flag(from, to, id); }
};

}  // namespace AscendC
