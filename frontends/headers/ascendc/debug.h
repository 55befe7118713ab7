#pragma once

// Printing and assertions.

#include <assert.h>
#include <stdio.h>

#include "scalar.h"

namespace AscendC {

/// Each call's text starts with its core and block.
template <class... Values>
__NPUSIM_CALL void printf(const char* format, Values... values) {
#ifdef __NPU_HOST__
  // Host code finds this function after `using namespace AscendC`.
  ::printf(format, values...);
#else
  __npusim("print", "[%s Block %d/%d] %v", g_coreType == AIC ? "AIC" : "AIV", GetBlockIdx(),
           GetBlockNum() * GetTaskRatio(), format, values...);
#endif
}
template <class... Values>
__NPUSIM_CALL void PRINTF(const char* format, Values... values) {
  AscendC::printf<Values...>(format, values...);
}

namespace detail {

template <class T>
__NPUSIM_CALL void Dump(const T* address, uint32_t tag, uint32_t count) {
  // The vendor's copies the data out between barriers.
  __npusim("barrier all");
  AscendC::printf("DumpTensor: desc=%u, dump_size=%u\n", tag, count);
  // clang-format off
  constexpr const char* kRows[] = {"dump.i8", "dump.u8", "dump.i16", "dump.u16", "dump.i32", "dump.u32",
                                   "dump.i64", "dump.u64", "dump.f16", "dump.bf16", "dump.f32", "dump.f64"};
  // clang-format on
  constexpr const char* kRow = kRows[kType<T>];
  __npusim(kRow, "", address, count);
}

}  // namespace detail

template <class T, template <class> class Tensor>
__NPUSIM_CALL void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t tag, uint32_t first,
                                   uint32_t count) {
  if constexpr (std::is_same_v<Tensor<T>, LocalTensor<T>>) {
    if (!detail::IsOnThisCore(tensor.Memory())) {
      return;
    }
  }
  detail::Dump(reinterpret_cast<const T*>(tensor.GetPhyAddr(first)), tag, count);
}
template <class T, template <class> class Tensor>
__NPUSIM_CALL void DumpTensor(const Tensor<T>& tensor, uint32_t tag, uint32_t count,
                              const ShapeInfo& = {}) {
  DumpAccChkPoint(tensor, tag, 0, count);
}
__NPUSIM_CALL void PrintTimeStamp(uint32_t tag) { AscendC::printf("TimeStamp: desc_id=%u\n", tag); }

__NPUSIM_CALL void Trap() { __NPUSIM_STOP("assertion", "the kernel called Trap"); }

namespace detail {

template <class... Values>
__NPUSIM_CALL void Fail(const char* condition, const char* format = "", Values... values) {
  __npusim("trap assertion", "the assertion '%s' failed. %v", condition, format, values...);
  __builtin_unreachable();
}

}  // namespace detail
}  // namespace AscendC

#define __NPUSIM_DUMP(name)                                                 \
  template <class T>                                                        \
  __NPUSIM_CALL void name(const T* address, uint32_t tag, uint32_t count) { \
    AscendC::detail::Dump(address, tag, count);                             \
  }
__NPUSIM_DUMP(asc_dump)
__NPUSIM_DUMP(asc_dump_gm)
__NPUSIM_DUMP(asc_dump_ubuf)
__NPUSIM_DUMP(asc_dump_l1buf)
__NPUSIM_DUMP(asc_dump_cbuf)
__NPUSIM_CALL void asc_time_stamp(uint32_t tag) { AscendC::PrintTimeStamp(tag); }
__NPUSIM_CALL void trap() { AscendC::Trap(); }

// Unlike C's, these take a format and values after the condition.
#define ascendc_assert(condition, ...) \
  ((condition) ? (void)0 : ::AscendC::detail::Fail(#condition, ##__VA_ARGS__))
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#elif defined(__NPU_HOST__)
#define assert(condition, ...) \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))
#else
#define assert ascendc_assert
#endif

// These work only in the vendor's builds for debugging on a CPU.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
#define DEBUG_CODE(...)
