#pragma once

// Flags and barriers between cores.

/// `config` has the mode in bits 4 and 5, and the id in bits 8 to 11.
__NPUSIM_CALL void ffts_cross_core_sync(pipe_t pipe, uint64_t config) {
  if (AscendC::detail::IsOnThisCore(pipe)) {
    __npusim("set_core_flag ?", AscendC::detail::kPipeNames[pipe], config >> 4 & 3,
             config >> 8 & 15);
  }
}
__NPUSIM_CALL void wait_flag_dev(int64_t id) { __npusim("wait_core_flag", id); }
/// The address through which a card's cores signal, which npusim has no use for.
__NPUSIM_CALL void set_ffts_base_addr(uint64_t) {}

namespace AscendC {

constexpr uint16_t SYNC_AIC_FLAG = 11;
constexpr uint16_t SYNC_AIV_FLAG = 12;
constexpr uint16_t SYNC_AIC_AIV_FLAG = 13;
constexpr uint16_t SYNC_AIV_ONLY_ALL = 14;

__NPUSIM_CALL uint16_t GetffstMsg(uint16_t mode, uint16_t id) {
  return 1 | (mode & 3) << 4 | (id & 15) << 8;
}
__NPUSIM_CALL void SetSyncBaseAddr(uint64_t address) { set_ffts_base_addr(address); }

template <uint8_t mode, pipe_t pipe>
__NPUSIM_CALL void CrossCoreSetFlag(uint16_t flagId) {
  if constexpr (detail::IsOnThisCore(pipe)) {
    __npusim("set_core_flag ?", detail::kPipeNames[pipe], mode, flagId);
  }
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
__NPUSIM_CALL void CrossCoreWaitFlag(uint16_t flagId) {
  wait_flag_dev(flagId);
}
template <pipe_t pipe>
__NPUSIM_CALL void NotifyEvent(uint16_t flagId) {
  CrossCoreSetFlag<2, pipe>(flagId);
}
template <pipe_t pipe = PIPE_S>
__NPUSIM_CALL void WaitEvent(uint16_t flagId) {
  CrossCoreWaitFlag(flagId);
}

/// These let the parts of a fused SuperKernel overlap, and do nothing in a kernel on its own.
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX, bool force = false>
__NPUSIM_CALL void SetNextTaskStart() {}
template <bool force = false>
__NPUSIM_CALL void WaitPreTaskEnd() {}

namespace detail {

__NPUSIM_CALL void RequireAllBlocksAtOnce() {
  const int64_t cores = __npusim_compute("special.i32 core_count");
  if (GetBlockNum() > cores) {
    __NPUSIM_STOP(
        "deadlock",
        "this call may wait for any of %d blocks, but only %d run at once\nhint: launch no more "
        "blocks than the chip has cores, and let each loop over its share",
        GetBlockNum(), cores);
  }
}

}  // namespace detail

template <bool isAIVOnly = true>
__NPUSIM_CALL void SyncAll() {
  detail::RequireAllBlocksAtOnce();
  PipeBarrier<PIPE_ALL>();
  if constexpr (isAIVOnly) {
    CrossCoreSetFlag<0, PIPE_MTE3>(SYNC_AIV_ONLY_ALL);
    CrossCoreWaitFlag(SYNC_AIV_ONLY_ALL);
  } else if ASCEND_IS_AIC {
    CrossCoreWaitFlag(SYNC_AIV_FLAG);
    CrossCoreSetFlag<0, PIPE_FIX>(SYNC_AIC_FLAG);
    CrossCoreWaitFlag(SYNC_AIC_FLAG);
    CrossCoreSetFlag<2, PIPE_MTE3>(SYNC_AIC_AIV_FLAG);
  } else {
    CrossCoreSetFlag<2, PIPE_MTE3>(SYNC_AIV_FLAG);
    CrossCoreWaitFlag(SYNC_AIC_AIV_FLAG);
  }
}

}  // namespace AscendC
