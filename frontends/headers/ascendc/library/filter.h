#pragma once

// Selection and dropout by a mask of whole elements, or of bits.

#include "tile.h"

#ifndef __NPUSIM_UNNAMED /* SelectWithBytesMask SelectWithBytesMaskShapeInfo DropOut \
                            DropOutShapeInfo */

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};
struct DropOutShapeInfo {
  uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

namespace detail::lib {

/// The source where the mask compares so with 0, and the scalar elsewhere.
template <class T, class U, class Shape>
__NPUSIM_CALL void SelectByMask(Call& call, T* dst, T* src, T scalar, U* mask, CMPMODE mode,
                                const Shape& shape) {
  using Integer = std::conditional_t<sizeof(U) == 1, uint8_t, std::make_signed_t<Unsigned<U>>>;
  using Compared = std::conditional_t<sizeof(U) == 4, float, half>;
  // Equal rows are one long row.
  const bool isFlat = shape.maskLastAxis == shape.srcLastAxis;
  const uint32_t columns = shape.srcLastAxis * (isFlat ? shape.firstAxis : 1);
  if (!isFlat) {
    call.RequireBlocks<T>(shape.srcLastAxis, "srcLastAxis");
    call.RequireBlocks<U>(shape.maskLastAxis, "maskLastAxis");
    call.RequireThat(shape.maskLastAxis > columns, "a mask that is as wide as the source");
  }
  const uint32_t fitting = (call.bytes - sizes::kBlock) * 8 / (kBits<Compared> + 1) / 32 * 32;
  const uint32_t capacity = columns % kPerBlock<Compared> == 0
                                ? fitting
                                : sizes::Lesser(fitting, sizes::Rounded(columns, 32));
  Compared* const room = call.Take<Compared>(capacity);
  InTiles(isFlat ? 1 : shape.firstAxis, columns, capacity, 0,
          [&](int64_t row, int64_t rows, int64_t column, int64_t width) __NPUSIM_LAMBDA {
            const int64_t first = row * columns + column, count = rows * width;
            Rows<Compared>{room, width, rows} = From(
                Rows<Integer>{reinterpret_cast<Integer*>(mask) + row * shape.maskLastAxis + column,
                              width, rows, shape.maskLastAxis});
            const Condition keeps(Reals{call.Take(0), 0}, Lanes<Compared>{room, count}, mode, 0);
            Lanes<T>{dst + first, count} = keeps(Lanes<T>{src + first, count}, scalar);
          });
}

template <class T, class U>
__NPUSIM_CALL void SelectByBytes(Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                 T scalar, const LocalTensor<U>& mask, CMPMODE mode,
                                 const SelectWithBytesMaskShapeInfo& shape) {
  static_assert(std::is_integral_v<U> && sizeof(U) <= 4,
                "the mask is of bool, or integers up to 32 bits");
  call.NoteOperands(mask);
  call.Require(sizes::Select(0));
  SelectByMask<Floats<T>>(call, dst.Pointer(), src.Pointer(), scalar, mask.Pointer(), mode, shape);
}

/// Modes 1 and 2 have a byte for each element, and 3 and 4 a bit; 1 and 4 have padded rows. With 0,
/// the shape decides.
template <uint32_t mode, class T>
__NPUSIM_CALL void Drop(Call& call, T* dst, T* src, uint8_t* mask, float keepProb,
                        DropOutShapeInfo shape) {
  static_assert(mode <= 4, "dropOutMode is 0 to 4");
  const uint32_t count = shape.firstAxis * shape.srcLastAxis;
  if (mode == 0 ? shape.maskLastAxis >= shape.srcLastAxis : mode <= 2) {
    call.Require(sizes::kLeastForDropOut);
    shape.maskLastAxis = mode == 2 ? shape.srcLastAxis : shape.maskLastAxis;
    SelectByMask(call, dst, src, T{}, mask, CMPMODE::NE, shape);
  } else {
    const bool isFlat = mode == 3 || shape.srcLastAxis == 8 * shape.maskLastAxis;
    ByEachRow(Rows<T>{dst, isFlat ? count : shape.srcLastAxis, isFlat ? 1 : shape.firstAxis},
              [&](const Lanes<T>& y, int64_t row) __NPUSIM_LAMBDA {
                return Condition<T>(mask + row * shape.maskLastAxis)(
                    Lanes<T>{src + row * y.columns, y.columns}, 0);
              });
  }
  Lanes<T>{dst, count} *= 1 / keepProb;
}

}  // namespace detail::lib

#define __NPUSIM_SELECT_FORM(Name, mode, ...)                                             \
  __NPUSIM_WITH_TMP(Name, (class T, class U, bool isReuseMask = true),                    \
                    (const LocalTensor<T>& dst, __VA_ARGS__, const LocalTensor<U>& mask), \
                    (const SelectWithBytesMaskShapeInfo& info),                           \
                    SelectByBytes(call, dst, src, scalar, mask, CMPMODE::mode, info))

// clang-format off
__NPUSIM_SELECT_FORM(Select, EQ, const LocalTensor<T>& src, T scalar)
__NPUSIM_SELECT_FORM(Select, NE, T scalar, const LocalTensor<T>& src)
__NPUSIM_SELECT_FORM(SelectWithBytesMask, EQ, const LocalTensor<T>& src, T scalar)
__NPUSIM_SELECT_FORM(SelectWithBytesMask, NE, T scalar, const LocalTensor<T>& src)
__NPUSIM_WITH_TMP_OR_STACK(DropOut, (class T, bool isInitBitMode = false, uint32_t dropOutMode = 0),
    (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask),
    (const float keepProb, const DropOutShapeInfo& info),
    Drop<dropOutMode, detail::Floats<T>>(call, dst.Pointer(), src.Pointer(), mask.Pointer(), keepProb, info))
// clang-format on

}  // namespace AscendC

#endif
