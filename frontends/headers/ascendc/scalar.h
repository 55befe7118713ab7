#pragma once

// What the scalar unit computes and knows: indices, conversions, bit counts and its data cache.

#include "tensor.h"

extern "C" uint8_t* __npusim_argument___system_workspace() __attribute__((nothrow, const));

__NPUSIM_CALL int64_t get_block_idx() { return __npusim_compute("special.i32 block_id"); }
__NPUSIM_CALL int64_t get_block_num() { return __npusim_compute("special.i32 block_count"); }
__NPUSIM_CALL int64_t get_coreid() { return __npusim_compute("special.i32 core_id"); }
__NPUSIM_CALL int64_t get_subblockdim() {
  return g_coreType == AscendC::AIV ? __npusim_compute("special.i32 sub_block_count") : 1;
}
__NPUSIM_CALL int64_t get_subblockid() {
  return g_coreType == AscendC::AIV ? __npusim_compute("special.i32 sub_block_id") : 0;
}

/// The compiler replaces each use of the variable by a call to the function.
#define __NPUSIM_VARIABLE(name)                                                       \
  extern const int64_t name;                                                          \
  extern "C" __NPUSIM_CALL __attribute__((used)) int64_t __npusim_variable_##name() { \
    return get_##name();                                                              \
  }
__NPUSIM_VARIABLE(block_idx)
__NPUSIM_VARIABLE(block_num)

/// Kernels cast it to an on-chip pointer. Only one into UB can be read, so it counts from there.
__NPUSIM_CALL uint64_t get_imm(uint64_t address) {
  return AscendC::detail::StartOf(AscendC::Hardware::UB) + address;
}
__NPUSIM_CALL int64_t bcnt1(uint64_t bits) { return __builtin_popcountll(bits); }
__NPUSIM_CALL int64_t bcnt0(uint64_t bits) { return bcnt1(~bits); }
__NPUSIM_CALL int64_t sff1(uint64_t bits) { return bits == 0 ? -1 : __builtin_ctzll(bits); }
__NPUSIM_CALL int64_t sff0(uint64_t bits) { return sff1(~bits); }
__NPUSIM_CALL int64_t clz(uint64_t bits) { return __builtin_clzg(bits, 64); }
__NPUSIM_CALL uint64_t sbitset1(uint64_t bits, int64_t at) { return bits | uint64_t{1} << at; }
__NPUSIM_CALL uint64_t sbitset0(uint64_t bits, int64_t at) { return bits & ~(uint64_t{1} << at); }

// Variadic templates, so that the C and C++ libraries' own, or the kernel's, are chosen over them.
template <class A, class B, class... None,
          class = std::enable_if_t<!std::is_class_v<A> && sizeof...(None) == 0>>
__NPUSIM_CALL constexpr std::common_type_t<A, B> min(A a, B b, None...) {
  return b < a ? b : a;
}
template <class A, class B, class... None,
          class = std::enable_if_t<!std::is_class_v<A> && sizeof...(None) == 0>>
__NPUSIM_CALL constexpr std::common_type_t<A, B> max(A a, B b, None...) {
  return a < b ? b : a;
}
template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
__NPUSIM_CALL constexpr T abs(T value) {
  if constexpr (std::is_unsigned_v<T>) {
    return value;
  } else {
    return static_cast<T>(__builtin_elementwise_abs(value));
  }
}
template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
__NPUSIM_CALL T sqrt(T value) {
  return AscendC::Std::sqrt(value);
}

enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
__NPUSIM_CALL void dcci(const volatile void* address, uint64_t lines,
                        uint64_t memory = CACHELINE_OUT) {
  if (memory != CACHELINE_UB && lines == ENTIRE_DATA_CACHE) {
    __npusim("dcache_flush_all");
  } else if (memory != CACHELINE_UB) {
    __npusim("dcache_flush", address);
  }
}

__NPUSIM_CALL uint8_t* GetSysWorkSpacePtr() { return __npusim_argument___system_workspace(); }

namespace AscendC {

using ::GetSysWorkSpacePtr;

__NPUSIM_CALL int64_t GetBlockNum() { return get_block_num(); }
__NPUSIM_CALL int64_t GetSubBlockIdx() { return get_subblockid(); }
__NPUSIM_CALL int64_t GetSubBlockNum() { return get_subblockdim(); }
__NPUSIM_CALL int64_t GetTaskRation() { return get_subblockdim(); }
__NPUSIM_CALL int64_t GetTaskRatio() { return get_subblockdim(); }
__NPUSIM_CALL int64_t GetBlockIdx() { return get_block_idx() * GetTaskRatio() + GetSubBlockIdx(); }
__NPUSIM_CALL constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
__NPUSIM_CALL void GetArchVersion(uint32_t& version) { version = __CCE_AICORE__; }
/// Values never depend on timing.
__NPUSIM_CALL int64_t GetSystemCycle() { return 0; }

constexpr uint32_t RESERVED_WORKSPACE = __NPUSIM_LIBRARY_WORKSPACE;
/// The library's part of the workspace is a tensor of its own. The argument is the user's part,
/// unless a host program has passed its whole allocation.
__NPUSIM_CALL uint8_t* GetUserWorkspace(uint8_t* workspace) {
#if defined(__NPUSIM_PROGRAM) && !defined(__NPUSIM_HAVE_WORKSPACE)
  return workspace + RESERVED_WORKSPACE;
#else
  return workspace;
#endif
}
__NPUSIM_CALL void SetSysWorkspace(uint8_t*) {}
__NPUSIM_CALL void SetSysWorkspaceForce(uint8_t*) {}
__NPUSIM_CALL void SetSysWorkSpace(uint8_t*) {}

__NPUSIM_CALL constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
__NPUSIM_CALL constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
__NPUSIM_CALL constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
__NPUSIM_CALL constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
__NPUSIM_CALL constexpr int32_t CeilDivision(int32_t a, int32_t b) {
  return b == 0 ? 0 : (a + b - 1) / b;
}

template <int bit>
__NPUSIM_CALL int64_t ScalarGetCountOfValue(uint64_t bits) {
  return bit == 1 ? bcnt1(bits) : bcnt0(bits);
}
template <int bit>
__NPUSIM_CALL int64_t GetBitCount(uint64_t bits) {
  return ScalarGetCountOfValue<bit>(bits);
}
template <int bit>
__NPUSIM_CALL int64_t ScalarGetSFFValue(uint64_t bits) {
  return bit == 1 ? sff1(bits) : sff0(bits);
}
template <int bit>
__NPUSIM_CALL int64_t GetSFFValue(uint64_t bits) {
  return ScalarGetSFFValue<bit>(bits);
}
__NPUSIM_CALL int64_t ScalarCountLeadingZero(uint64_t bits) { return clz(bits); }
__NPUSIM_CALL int64_t CountLeadingZero(uint64_t bits) { return clz(bits); }
/// Not counting the sign itself; -1 if all bits are alike.
__NPUSIM_CALL int64_t CountBitsCntSameAsSignBit(int64_t value) {
  return value == 0 || value == -1 ? -1 : clz(value < 0 ? ~value : value) - 1;
}

__NPUSIM_CALL float ToFloat(const bfloat16_t& value) {
  return __builtin_bit_cast(float, static_cast<uint32_t>(detail::Bits(value)) << 16);
}
__NPUSIM_CALL bfloat16_t ToBfloat16(const float& value) { return static_cast<bfloat16_t>(value); }
__NPUSIM_CALL float Cast(const bfloat16_t& value) { return ToFloat(value); }
__NPUSIM_CALL bfloat16_t Cast(const float& value) { return ToBfloat16(value); }

template <class From, class To, RoundMode mode>
__NPUSIM_CALL To ScalarCast(From value) {
  static_assert(std::is_same_v<From, float>, "ScalarCast converts from float");
  if constexpr (std::is_same_v<To, half>) {
    static_assert(mode == RoundMode::CAST_ODD, "ScalarCast to half rounds by CAST_ODD");
    const uint16_t bits = __npusim_compute("cvt.f16.f32.odd", detail::Bits(value));
    return __builtin_bit_cast(half, bits);
  } else {
    static_assert(std::is_same_v<To, int32_t> && mode >= RoundMode::CAST_RINT &&
                      mode <= RoundMode::CAST_ROUND,
                  "ScalarCast to int32_t rounds by CAST_RINT, CAST_FLOOR, CAST_CEIL or CAST_ROUND");
    return __npusim_compute(mode == RoundMode::CAST_RINT    ? "cvt.i32.f32.even"
                            : mode == RoundMode::CAST_FLOOR ? "cvt.i32.f32.floor"
                            : mode == RoundMode::CAST_CEIL  ? "cvt.i32.f32.ceil"
                                                            : "cvt.i32.f32.away",
                            detail::Bits(value));
  }
}
template <class From, class To, RoundMode mode>
__NPUSIM_CALL To Cast(From value) {
  return ScalarCast<From, To, mode>(value);
}

template <class T>
__NPUSIM_CALL constexpr auto GetScalarBitcodeValue(T value) {
  return detail::Bits(value);
}
template <class From, class To>
__NPUSIM_CALL To GetScalarBitcodeValue(From value) {
  const uint64_t bits = detail::Bits(value);
  return *reinterpret_cast<const To*>(&bits);
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <class T, CacheLine lines, DcciDst memory = DcciDst::CACHELINE_OUT>
__NPUSIM_CALL void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
  dcci(tensor.GetPhyAddr(), static_cast<uint64_t>(lines), static_cast<uint64_t>(memory));
}
/// Scalar accesses to UB pass through no cache.
template <class T, CacheLine lines, DcciDst memory>
__NPUSIM_CALL void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}

template <class T>
__NPUSIM_CALL T ReadGmByPassDCache(T* address) {
  dcci(address, SINGLE_CACHE_LINE);
  return *address;
}
template <class T>
__NPUSIM_CALL void WriteGmByPassDCache(T* address, T value) {
  *address = value;
  dcci(address, SINGLE_CACHE_LINE);
}

enum class EngineType : int32_t { AIC = 1, AIV = 2 };
/// Runs the function on one kind of core.
template <EngineType engine, auto function, class... Arguments>
__NPUSIM_CALL void Async(Arguments... arguments) {
  if constexpr (g_coreType == static_cast<int32_t>(engine)) {
    function(arguments...);
  }
}

// These mark the part of a kernel that the vendor's profiler records; npusim's records all of it.
__NPUSIM_CALL void MetricsProfStart() {}
__NPUSIM_CALL void MetricsProfStop() {}
/// Only the vendor's checking builds use it.
__NPUSIM_CALL void OOMCheckAddrRange(const void*, uint64_t) {}

// Prefetches change no value, and npusim models no cache for instructions or scalar reads.
#define PRELOAD(length)
__NPUSIM_CALL void ICachePreLoad(int64_t) {}
__NPUSIM_CALL int64_t GetICachePreloadStatus() { return 0; }
template <class Offset>
__NPUSIM_CALL void DataCachePreload(const GlobalTensor<uint64_t>&, Offset) {}

}  // namespace AscendC
