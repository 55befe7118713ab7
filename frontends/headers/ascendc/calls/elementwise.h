#pragma once

// One result for each element. Each call has a form with a count, and one with a mask and strides.

#include "control.h"

namespace AscendC {

struct UnaryRepeatParams {
  __NPUSIM_CALL UnaryRepeatParams() {}
  __NPUSIM_CALL UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep,
                                  bool upper = false)
      : dstBlkStride(dstBlk),
        srcBlkStride(srcBlk),
        dstRepStride(dstRep),
        srcRepStride(srcRep),
        halfBlock(upper) {}

  uint32_t blockNumber = 8;
  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t srcRepStride = 8;
  bool repeatStrideMode = false;
  bool strideSizeMode = false;
  bool halfBlock = false;
};

struct BinaryRepeatParams {
  __NPUSIM_CALL BinaryRepeatParams() {}
  __NPUSIM_CALL BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep,
                                   uint8_t src0Rep, uint8_t src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}

  uint32_t blockNumber = 8;
  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t src0RepStride = 8;
  uint8_t src1RepStride = 8;
  bool repeatStrideMode = false;
  bool strideSizeMode = false;
};

#define __NPUSIM_UNARY_ROW(mnemonic) mnemonic " blk:2 rep:2 type source_type" __NPUSIM_EXTENT
#define __NPUSIM_BINARY_ROW(mnemonic) mnemonic " blk:3 rep:3 type source_type" __NPUSIM_EXTENT

namespace detail {

/// The strides of a destination and one source, wide enough to show a value that does not fit.
struct UnaryStrides {
  __NPUSIM_CALL UnaryStrides(int64_t dstBlock, int64_t srcBlock, int64_t dstRepeat,
                             int64_t srcRepeat)
      : dstBlk(dstBlock), srcBlk(srcBlock), dstRep(dstRepeat), srcRep(srcRepeat) {}
  __NPUSIM_CALL UnaryStrides(const UnaryRepeatParams& p)
      : UnaryStrides(p.dstBlkStride, p.srcBlkStride, p.dstRepStride, p.srcRepStride) {}

  int64_t dstBlk, srcBlk, dstRep, srcRep;
};

template <class T, class U = T>
__NPUSIM_CALL UnaryStrides Dense() {
  return {1, 1, kDenseStride<T, U>, kDenseStride<U, T>};
}

/// `rest` is the row's scalar operand, or the settings that precede those of the macro.
template <class T, class U, class... Rest>
__NPUSIM_CALL void Unary(const char* row, const Extent& extent, T* dst, U* src,
                         UnaryStrides strides, Rest... rest) {
  Vector(row, extent, dst, src, rest..., strides.dstBlk, strides.srcBlk, strides.dstRep,
         strides.srcRep, kType<T>, kType<U>);
}

template <class T, class U>
__NPUSIM_CALL void Binary(const char* row, const Extent& extent, T* dst, U* src0, U* src1,
                          const BinaryRepeatParams& p) {
  Vector(row, extent, dst, src0, src1, p.dstBlkStride, p.src0BlkStride, p.src1BlkStride,
         p.dstRepStride, p.src0RepStride, p.src1RepStride, kType<T>, kType<U>);
}

/// Instructions that only move elements go by their size.
template <class T>
constexpr int kMovedType = kIsAny<T, bfloat16_t> ? kType<uint16_t> : kType<T>;

template <class T>
__NPUSIM_CALL void Fill(const Extent& extent, T* dst, T value, int64_t blockStride = 1,
                        int64_t repeatStride = 8) {
  Vector("vdup type blk rep" __NPUSIM_EXTENT, extent, dst, Bits(value), kMovedType<T>, blockStride,
         repeatStride);
}

/// The type of a call's arithmetic, if it is one of those that the call takes.
template <class T, class... Types>
struct Takes {
  static_assert(g_coreType == AIC || kIsAny<T, Types...>,
                "this call does not take that element type on this chip; Cast it first");
  using Type = PrimT<T>;
};
template <class T>
using Floats = typename Takes<T, half, float>::Type;
template <class T>
using Numbers = typename Takes<T, half, float, int16_t, int32_t>::Type;
template <class T>
using ReluNumbers = typename Takes<T, half, float, int32_t>::Type;
template <class T>
using FusedNumbers = typename Takes<T, half, float, int16_t>::Type;
template <class T>
using Words = typename Takes<T, int16_t, uint16_t>::Type;
template <class T>
using Integers = typename Takes<T, int16_t, uint16_t, int32_t, uint32_t>::Type;
template <class T>
using Fillable =
    typename Takes<T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t>::Type;
/// The vendor's counted And and Or take any tensor, and count its 16-bit words.
template <class T>
using AnyWords = int16_t;

template <class T>
using IfTrait = std::enable_if_t<is_tensorTrait_v<T>>;

template <class To, class T>
__NPUSIM_CALL To* As(const LocalTensor<T>& tensor) {
  return reinterpret_cast<To*>(tensor.Pointer());
}

}  // namespace detail

// Kernels also pass these calls as function pointers, so each must match the vendor's signature.
// The mask and the repeats have deduced types, which keeps a value that is too large in sight.
#define __NPUSIM_UNARY(Name, mnemonic, Types)                                              \
  template <class T, bool isSetMask = true, class Mask, class Repeats>                     \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Mask mask, \
                          Repeats repeatTime, const UnaryRepeatParams& params) {           \
    detail::Unary<detail::Types<T>>(__NPUSIM_UNARY_ROW(mnemonic),                          \
                                    detail::Masked<T, T, isSetMask>(mask, repeatTime),     \
                                    dst.Pointer(), src.Pointer(), params);                 \
  }                                                                                        \
  template <class T>                                                                       \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,            \
                          const int32_t& count) {                                          \
    detail::Unary<detail::Types<T>>(__NPUSIM_UNARY_ROW(mnemonic), detail::Counted(count),  \
                                    dst.Pointer(), src.Pointer(), detail::Dense<T>());     \
  }

#define __NPUSIM_BINARY_AS(Name, mnemonic, Types, CountedTypes)                               \
  template <class T, bool isSetMask = true, class Mask, class Repeats>                        \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0,              \
                          const LocalTensor<T>& src1, Mask mask, Repeats repeatTime,          \
                          const BinaryRepeatParams& params) {                                 \
    detail::Binary<detail::Types<T>>(__NPUSIM_BINARY_ROW(mnemonic),                           \
                                     detail::Masked<T, T, isSetMask>(mask, repeatTime),       \
                                     dst.Pointer(), src0.Pointer(), src1.Pointer(), params);  \
  }                                                                                           \
  template <class T>                                                                          \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0,              \
                          const LocalTensor<T>& src1, const int32_t& count) {                 \
    using E = detail::CountedTypes<T>;                                                        \
    detail::Binary(__NPUSIM_BINARY_ROW(mnemonic), detail::Counted(count), detail::As<E>(dst), \
                   detail::As<E>(src0), detail::As<E>(src1), {});                             \
  }
#define __NPUSIM_BINARY(Name, mnemonic, Types) __NPUSIM_BINARY_AS(Name, mnemonic, Types, Types)

/// The scalar's type may be named as a second template argument.
#define __NPUSIM_WITH_SCALAR_AS(Name, mnemonic, Types, Scalar, ...)                              \
  template <__VA_ARGS__, bool isSetMask = true, class Mask, class Repeats>                       \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                  \
                          const Scalar& scalar, Mask mask, Repeats repeatTime,                   \
                          const UnaryRepeatParams& params) {                                     \
    detail::Unary<detail::Types<T>>(__NPUSIM_UNARY_ROW(mnemonic),                                \
                                    detail::Masked<T, T, isSetMask>(mask, repeatTime),           \
                                    dst.Pointer(), src.Pointer(), params, detail::Bits(scalar)); \
  }                                                                                              \
  template <__VA_ARGS__, bool isSetMask = true>                                                  \
  __NPUSIM_CALL void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                  \
                          const Scalar& scalar, const int32_t& count) {                          \
    if constexpr (isSetMask) {                                                                   \
      detail::Unary<detail::Types<T>>(__NPUSIM_UNARY_ROW(mnemonic), detail::Counted(count),      \
                                      dst.Pointer(), src.Pointer(), detail::Dense<T>(),          \
                                      detail::Bits(scalar));                                     \
    } else {                                                                                     \
      Name<T, false>(dst, src, scalar, MASK_PLACEHOLDER, 1, {});                                 \
    }                                                                                            \
  }
#define __NPUSIM_WITH_SCALAR(Name, mnemonic, Types)          \
  __NPUSIM_WITH_SCALAR_AS(Name, mnemonic, Types, T, class T) \
  __NPUSIM_WITH_SCALAR_AS(Name, mnemonic, Types, PrimT<T>, class T, class U = detail::IfTrait<T>)

// clang-format off
__NPUSIM_UNARY(Abs, "vabs", Floats)
__NPUSIM_UNARY(Exp, "vexp", Floats)
__NPUSIM_UNARY(Ln, "vln", Floats)
__NPUSIM_UNARY(Sqrt, "vsqrt", Floats)
__NPUSIM_UNARY(Rsqrt, "vrsqrt", Floats)
__NPUSIM_UNARY(Reciprocal, "vrec", Floats)
__NPUSIM_UNARY(Relu, "vrelu", ReluNumbers)
__NPUSIM_UNARY(Not, "vnot", Words)
__NPUSIM_BINARY(Add, "vadd", Numbers)
__NPUSIM_BINARY(Sub, "vsub", Numbers)
__NPUSIM_BINARY(Mul, "vmul", Numbers)
__NPUSIM_BINARY(Div, "vdiv", Floats)
__NPUSIM_BINARY(Max, "vmax", Numbers)
__NPUSIM_BINARY(Min, "vmin", Numbers)
__NPUSIM_BINARY(AddRelu, "vaddrelu", FusedNumbers)
__NPUSIM_BINARY(SubRelu, "vsubrelu", FusedNumbers)
__NPUSIM_BINARY(FusedMulAdd, "vmadd", Floats)
__NPUSIM_BINARY(FusedMulAddRelu, "vmaddrelu", Floats)
__NPUSIM_BINARY(MulAddRelu, "vmaddrelu", Floats)
__NPUSIM_BINARY_AS(And, "vand", Words, AnyWords)
__NPUSIM_BINARY_AS(Or, "vor", Words, AnyWords)
__NPUSIM_WITH_SCALAR(Adds, "vadds", Numbers)
__NPUSIM_WITH_SCALAR(Muls, "vmuls", Numbers)
__NPUSIM_WITH_SCALAR(Maxs, "vmaxs", Numbers)
__NPUSIM_WITH_SCALAR(Mins, "vmins", Numbers)
__NPUSIM_WITH_SCALAR(LeakyRelu, "vlrelu", Floats)
__NPUSIM_WITH_SCALAR(ShiftLeft, "vshl", Integers)
__NPUSIM_WITH_SCALAR(ShiftRight, "vshr", Integers)
// clang-format on

template <class T, bool isSetMask = true>
__NPUSIM_CALL void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar,
                              detail::Mask mask, int64_t repeatTime,
                              const UnaryRepeatParams& params, bool roundEn) {
  if (roundEn && detail::kIsAny<T, int16_t, int32_t>) {
    detail::Unary(__NPUSIM_UNARY_ROW("vshr_round"),
                  detail::Masked<T, T, isSetMask>(mask, repeatTime), dst.Pointer(), src.Pointer(),
                  params, detail::Bits(scalar));
  } else {
    ShiftRight<T, isSetMask>(dst, src, scalar, mask, repeatTime, params);
  }
}
template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                              const detail::Given<U>& scalar, detail::Mask mask, int64_t repeatTime,
                              const UnaryRepeatParams& params, bool roundEn) {
  ShiftRight<T, isSetMask>(dst, src, scalar, mask, repeatTime, params, roundEn);
}

template <class T, bool isReuseSource = false>
__NPUSIM_CALL void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  Ln(dst, src, count);
}
template <class T, bool isReuseSource = false>
__NPUSIM_CALL void Log(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  Ln(dst, src, src.GetSize());
}

template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar,
                        detail::Mask mask, int64_t repeatTime, const UnaryRepeatParams& params) {
  detail::Unary<detail::Floats<T>, detail::Floats<U>>(
      __NPUSIM_UNARY_ROW("vaxpy"), detail::Masked<T, U, isSetMask>(mask, repeatTime), dst.Pointer(),
      src.Pointer(), params, detail::Bits(scalar));
}
template <class T, class U>
__NPUSIM_CALL void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalar,
                        const int32_t& count) {
  detail::Unary<detail::Floats<T>, detail::Floats<U>>(
      __NPUSIM_UNARY_ROW("vaxpy"), detail::Counted(count), dst.Pointer(), src.Pointer(),
      detail::Dense<T, U>(), detail::Bits(scalar));
}

template <class T, class U, bool isSetMask = true>
__NPUSIM_CALL void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& src0,
                             const LocalTensor<U>& src1, detail::Mask mask, int64_t repeatTime,
                             const BinaryRepeatParams& params) {
  detail::Binary<detail::Floats<T>, detail::Floats<U>>(
      __NPUSIM_BINARY_ROW("vmla"), detail::Masked<T, U, isSetMask>(mask, repeatTime), dst.Pointer(),
      src0.Pointer(), src1.Pointer(), params);
}
template <class T, class U>
__NPUSIM_CALL void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& src0,
                             const LocalTensor<U>& src1, const int32_t& count) {
  constexpr uint8_t kSourceStride = detail::kDenseStride<U, T>;
  detail::Binary<detail::Floats<T>, detail::Floats<U>>(
      __NPUSIM_BINARY_ROW("vmla"), detail::Counted(count), dst.Pointer(), src0.Pointer(),
      src1.Pointer(), {1, 1, 1, 8, kSourceStride, kSourceStride});
}

template <class T, bool isSetMask = true>
__NPUSIM_CALL void Duplicate(const LocalTensor<T>& dst, const T& scalar, detail::Mask mask,
                             int64_t repeatTime, int64_t dstBlockStride, int64_t dstRepeatStride) {
  detail::Fill<detail::Fillable<T>>(detail::Masked<T, T, isSetMask>(mask, repeatTime),
                                    dst.Pointer(), scalar, dstBlockStride, dstRepeatStride);
}
template <class T>
__NPUSIM_CALL void Duplicate(const LocalTensor<T>& dst, const T& scalar, const int32_t& count) {
  detail::Fill<detail::Fillable<T>>(detail::Counted(count), dst.Pointer(), scalar);
}

template <class T, class... Rest, class = detail::IfTrait<T>>
__NPUSIM_CALL void Duplicate(const LocalTensor<T>& dst, const PrimT<T>& scalar, Rest... rest) {
  Duplicate<PrimT<T>>(dst, scalar, rest...);
}

/// The vendor's own layer under Duplicate, which some kernels call.
template <class T>
__NPUSIM_CALL void DuplicateImpl(T* dst, const T& scalar, const int32_t& count) {
  detail::Fill<detail::Fillable<T>>(detail::Counted(count), detail::Raw(dst, Hardware::UB), scalar);
}

}  // namespace AscendC
