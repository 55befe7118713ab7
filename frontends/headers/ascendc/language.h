#pragma once

// Ascend C's qualifiers, types and constants.

#include <npusim_isa.h>
#include <stddef.h>

#include <cstdint>
#include <type_traits>

#include "std.h"

/// A call copies a configuration that is a template's reference argument into a `constexpr`
/// variable: at run time, clang reads a function template's static constant as zeros through it.
#define __NPUSIM_CALL inline __attribute__((always_inline, nodebug))
/// For a pure function with many branches, which its arguments nearly always decide. It is inlined
/// last, once objects are in registers; until then each use is one instruction.
#define __NPUSIM_LATE inline __attribute__((noinline, nodebug, const))
/// Declares a call that npusim lacks. Only a run that reaches it fails, and a kernel's own function
/// of that name is chosen over it.
#define __NPUSIM_LACKS(name)             \
  template <class...>                    \
  __NPUSIM_LACKING(name)                 \
  template <auto, auto...>               \
  __NPUSIM_LACKING(name)                 \
  template <class, auto, auto...>        \
  __NPUSIM_LACKING(name)                 \
  template <class, class, auto, auto...> \
  __NPUSIM_LACKING(name)
#define __NPUSIM_LACKING(name)                                      \
  __NPUSIM_CALL ::AscendC::detail::Anything name(...) {             \
    __NPUSIM_STOP("unsupported", "npusim does not support " #name); \
  }

#define __global__ __NPUSIM_KERNEL
#define __aicore__
#define __host__
#define __host_aicore__
#define __schedmode__(mode)
#define __forceinline__ inline
// Empty, as the C++ library writes it within an attribute. Every call is inlined in any case.
#define __noinline__
#define __BLOCK_LOCAL__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __sync_alias__
#define __check_sync_alias__
#define __kfc_workspace__
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

// A pointer's value tells its memory, so only an array's qualifier matters.
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define GM_ADDR __gm__ uint8_t*

/// The cores of a block, as frontends::Cores has them.
#define __NPUSIM_ON(cubes, vectors, mixed) \
  __attribute__((annotate("npusim.cores." #cubes #vectors #mixed)))
#define __mix__(cubes, vectors) __NPUSIM_ON(cubes, vectors, 2)
#define __vector__ __NPUSIM_ON(0, 1, 0)
#define __cube__ __NPUSIM_ON(1, 0, 0)
enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_2,
  KERNEL_TYPE_AICORE,
  KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE,
  KERNEL_TYPE_MIX_VECTOR_CORE,
};
/// Of several calls in a kernel, the one with the highest rank holds.
extern "C" void __npusim_cores(int cubes, int vectors, int mixed, int rank) noexcept;
template <KernelMetaType type>
constexpr int __npusim_cubes = type == KERNEL_TYPE_AIC_ONLY ||
                               (type >= KERNEL_TYPE_MIX_AIC_1_0 && type <= KERNEL_TYPE_MIX_AIC_1_2);
template <KernelMetaType type>
constexpr int __npusim_vectors =
    type == KERNEL_TYPE_MIX_AIC_1_2
        ? 2
        : type != KERNEL_TYPE_AIC_ONLY && type != KERNEL_TYPE_MIX_AIC_1_0;
#define __NPUSIM_CORES(type, rank)                                                      \
  __npusim_cores(__npusim_cubes<type>, __npusim_vectors<type>,                          \
                 std::integral_constant<int, 1 + (type > KERNEL_TYPE_AIC_ONLY)>::value, \
                 std::integral_constant<int, rank>::value)
#define KERNEL_TASK_TYPE_DEFAULT(type) __NPUSIM_CORES(type, 1)
#define KERNEL_TASK_TYPE(key, type) __NPUSIM_CORES(type, (key) == TILING_KEY_VAR ? 2 : 0)

typedef _Float16 half, float16_t;
typedef float float32_t;
typedef __bf16 bfloat16_t;
/// See cast_through_float().
template <class T>
using __npusim_by_float =
    std::conditional_t<std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>, float, T>;

// clang-format off
enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
// clang-format on

// The values of ORIG_DTYPE_X and FORMAT_X, which kernels test with #if. In a host program these
// names are the host's enumerators.
#ifndef __NPUSIM_PROGRAM
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_STRING 13
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_QINT8 18
#define DT_QINT16 19
#define DT_QINT32 20
#define DT_QUINT8 21
#define DT_QUINT16 22
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_HWCN 16
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#endif

namespace AscendC {

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

}  // namespace AscendC

#if defined(__DAV_CUBE__)
#define SPLIT_CORE_CUBE
constexpr int32_t g_coreType = AscendC::AIC;
#elif defined(__DAV_VEC__)
#define SPLIT_CORE_VEC
constexpr int32_t g_coreType = AscendC::AIV;
#else
constexpr int32_t g_coreType = AscendC::MIX;
#endif
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)

namespace AscendC {

/// Two of them share a byte, the first in its low half.
struct int4b_t {
  int4b_t() = default;
  __NPUSIM_CALL constexpr int4b_t(int32_t value) : storage(value & 15) {}
  __NPUSIM_CALL constexpr operator int32_t() const { return (storage ^ 8) - 8; }

  uint8_t storage;
};

// Later chips' types, which on these are names for bytes.
using fp4x2_e1m2_t = uint8_t;
using fp4x2_e2m1_t = uint8_t;
using fp8_e4m3fn_t = uint8_t;
using fp8_e5m2_t = uint8_t;
using fp8_e8m0_t = uint8_t;

// clang-format off
enum class TPosition : uint8_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM,
  C2PIPE2GM, C2PIPE2LOCAL, MAX,
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class RoundMode : uint8_t {
  CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD,
};
enum class CacheMode {
  CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4,
};
enum class CacheRwMode { READ = 1, WRITE, RW };
// clang-format on

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr int32_t BLOCK_CUBE = 16;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t BYTE_PER_FRACTAL = 512;
constexpr uint8_t PAD_SIZE = 4;
constexpr int32_t K_MAX_DIM = 8;
constexpr uint32_t CACHE_LINE_SIZE = 64;
constexpr uint8_t B8_BYTE_SIZE = 1;
constexpr uint8_t B16_BYTE_SIZE = 2;
constexpr uint8_t B32_BYTE_SIZE = 4;
constexpr uint8_t B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_BLK_HALF_NUM = 16;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t HALF_REPEAT_SIZE = 128;
constexpr uint32_t FLOAT_REPEAT_SIZE = 64;
constexpr uint32_t MAX_REPEAT_HALF_SIZE = ONE_REPEAT_HALF_SIZE * MAX_REPEAT_TIMES;
constexpr uint32_t MAX_REPEAT_FLOAT_SIZE = ONE_REPEAT_FLOAT_SIZE * MAX_REPEAT_TIMES;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;
constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr int32_t CUBE_MAX_SIZE = 256;
constexpr int32_t HALF_FACTOR = 2;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1;
constexpr uint8_t DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1;
constexpr uint32_t DROPOUT_MODE_BYTE_ALIGN = 2;
constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3;
constexpr uint32_t DROPOUT_MODE_BIT_MISALIGN = 4;
constexpr uint32_t F32_NEG_INF = 0xff800000;

// npusim defines the size of each of the chip's memories.
constexpr uint32_t TOTAL_UB_SIZE = __NPUSIM_UB_BYTES;
constexpr uint32_t TMP_UB_SIZE = 8 * 1024;
constexpr uint32_t TMP_UB_OFFSET = TOTAL_UB_SIZE - TMP_UB_SIZE;
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;
constexpr uint32_t TOTAL_L1_SIZE = __NPUSIM_L1_BYTES;
constexpr uint32_t TOTAL_L0A_SIZE = __NPUSIM_L0A_BYTES;
constexpr uint32_t TOTAL_L0B_SIZE = __NPUSIM_L0B_BYTES;
constexpr uint32_t TOTAL_L0C_SIZE = __NPUSIM_L0C_BYTES;

namespace detail {

template <class T, TPosition position, class Layout>
class Trait;
template <class T>
struct Primitive {
  using Type = T;
};
template <class T, TPosition position, class Layout>
struct Primitive<Trait<T, position, Layout>> : Primitive<T> {};

}  // namespace detail

/// The element type of a TensorTrait, or else T.
template <class T>
using PrimT = typename detail::Primitive<T>::Type;
using TrueType = std::true_type;
using FalseType = std::false_type;
template <class A, class B>
struct IsSameType : std::is_same<A, B> {};
template <bool condition, class A, class B>
struct Conditional : std::conditional<condition, A, B> {};
template <class T, class... Types>
constexpr bool SupportType() {
  return (std::is_same_v<T, Types> || ...);
}

__NPUSIM_CALL constexpr Hardware GetPhyType(TPosition position) {
  constexpr bool kIsSplit = g_coreType != MIX;
  switch (position) {
    case TPosition::GM: return Hardware::GM;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::SHM:
    case TPosition::TSCM: return Hardware::L1;
    case TPosition::A2: return Hardware::L0A;
    case TPosition::B2: return Hardware::L0B;
    case TPosition::CO1: return Hardware::L0C;
    case TPosition::C1: return kIsSplit ? Hardware::L1 : Hardware::UB;
    case TPosition::C2: return kIsSplit ? Hardware::BIAS : Hardware::L0C;
    case TPosition::CO2: return kIsSplit ? Hardware::GM : Hardware::UB;
    case TPosition::C2PIPE2GM: return kIsSplit ? Hardware::FIXBUF : Hardware::UB;
    default: return Hardware::UB;
  }
}

template <class T>
struct SizeOfBits
    : std::integral_constant<uint32_t, std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T)> {};

/// Sets the mask and the atomic mode as a kernel finds them.
__NPUSIM_CALL void InitSocState();

namespace detail {

/// What a call that npusim lacks returns.
struct Anything {
  template <class T>
  operator T() const;
};

/// The number of npusim's data type. Any other type moves as unsigned integers of its size.
template <class T>
constexpr int kType = 2 * __builtin_ctz(sizeof(T)) + !std::is_signed_v<T>;
template <>
inline constexpr int kType<half> = __npusim_f16;
template <>
inline constexpr int kType<bfloat16_t> = __npusim_bf16;
template <>
inline constexpr int kType<float> = __npusim_f32;
template <>
inline constexpr int kType<double> = __npusim_f64;
template <class T, TPosition position, class Layout>
constexpr int kType<Trait<T, position, Layout>> = kType<T>;

template <class T>
constexpr int kBits = SizeOfBits<PrimT<T>>::value;

template <class T>
using Unsigned = std::conditional_t<sizeof(T) == 2, uint16_t,
                                    std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;

/// A scalar as a register holds it.
template <class T>
__NPUSIM_CALL uint64_t Bits(T value) {
  if constexpr (kType<T> >= __npusim_f16) {
    return __builtin_bit_cast(Unsigned<T>, value);
  } else {
    return value;
  }
}

}  // namespace detail
}  // namespace AscendC

using AscendC::int4b_t;
