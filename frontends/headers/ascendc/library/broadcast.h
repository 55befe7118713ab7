#pragma once

// Broadcast along either axis of a dense matrix.

#include "fold.h"

#ifndef __NPUSIM_UNNAMED /* Broadcast BroadCast */

namespace AscendC {
namespace detail::lib {

/// Fills each row with its value, last row first, from the start of the block that it begins in.
template <class T>
__NPUSIM_CALL void FillRows(T* dst, T* values, int64_t rows, int64_t columns) {
  Await<HardEvent::V_S>();
  for (int64_t row = rows - 1; row >= 0; --row) {
    const int64_t before = row * columns % kPerBlock<T>;
    Filled(values[row])(Lanes<T>{dst + row * columns - before, before + columns});
    if (before != 0 || row == 0) {
      VectorBarrier();
    }
  }
}

template <class T>
__NPUSIM_CALL void RepeatColumn(Call& call, uint32_t room, T* dst, T* src, int64_t rows,
                                int64_t columns) {
  constexpr int64_t kUnit = kPerBlock<T>;
  call.Require(call.bytes - room + sizes::BroadcastRows(kUnit, columns, sizeof(T)));
  const int64_t fitting = room / sizes::kBlock / kUnit * kUnit;
  T* const blocks = call.Take<T>(0);
  InPieces(rows, min(fitting, 240 * kUnit), [=](int64_t row, int64_t some) __NPUSIM_LAMBDA {
    Spread(blocks, src + row, some);
    if (columns % kUnit == 0) {
      Rows<T>{dst + row * columns, columns, some} = From(PerRow(blocks));
    } else {
      PackLanes(dst + row * columns, nullptr, blocks, blocks, 7, true, columns,
                GatherMaskParams(0, some, 1, 0));
      VectorBarrier();
    }
  });
}

/// `room` is what remains of the call's space.
template <int axis, class T>
__NPUSIM_CALL void Repeat(Call& call, uint32_t room, T* dst, T* src, int64_t rows, int64_t columns,
                          int64_t sourceCount) {
  if (sourceCount == rows * columns) {
    Lanes<T>{dst, sourceCount} = From(Lanes<T>{src, 0});
  } else if (sourceCount == 1 || (kIs310P && axis == 1)) {
    FillRows(dst, src, sourceCount, sourceCount == 1 ? rows * columns : columns);
  } else if constexpr (axis == 0) {
    call.RequireBlocks<T>(columns, "a row that it repeats");
    // The vendor's own operators repeat a row in place.
    const int64_t first = dst == src ? 1 : 0;
    Rows<T>{dst + first * columns, columns, rows - first} = From(InEachRow(src));
  } else if constexpr (!kIs310P) {
    RepeatColumn(call, room, dst, src, rows, columns);
  }
}

template <int dim, int axis, class T>
__NPUSIM_CALL void BroadcastTo(Call& call, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                               const uint32_t* dstShape, const uint32_t* srcShape) {
  static_assert((dim == 1 || dim == 2) && (axis == 0 || axis == 1),
                "dim is 1 or 2, and axis 0 or 1");
  const uint32_t rows = dim == 2 ? dstShape[0] : 1, columns = dstShape[dim - 1];
  const uint32_t count = (dim == 2 ? srcShape[0] : 1) * srcShape[dim - 1];
  call.RequireThat(
      count == 1 || count == rows * columns ||
          (dim == 2 && srcShape[axis] == 1 && srcShape[1 - axis] == dstShape[1 - axis]),
      "a source with 1 along the axis, and the destination's size along the other");
  call.NoteOperands(dst, src);
  if (axis == 0 || count == 1 || count == rows * columns) {
    call.RequireApart<Overlap::onlyInPlace>({dst, rows * columns}, {src, count});
  } else {
    call.RequireApart({dst, rows * columns}, {src, count});
  }
  if constexpr (kIsAny<T, int8_t, uint8_t>) {
    const uint32_t casts = sizes::BroadcastCasts(count, rows * columns);
    call.Require(casts);
    const Lanes<half> from{call.Take<half>(count), count};
    const Lanes<half> to{call.Take<half>(rows * columns), rows * columns};
    from = From(Lanes<T>{src.Pointer(), 0});
    Repeat<axis>(call, call.bytes - casts, to.at, from.at, rows, columns, count);
    Lanes<T>{dst.Pointer(), to.columns} = From(to);
  } else {
    Repeat<axis, Fillable<T>>(call, call.bytes, dst.Pointer(), src.Pointer(), rows, columns, count);
  }
}

}  // namespace detail::lib

#define __NPUSIM_BROADCAST(Name)                                                            \
  __NPUSIM_COMPOSED(Name, (class T, int32_t dim, int32_t axis, bool isReuseSource = false), \
                    (const LocalTensor<T>& dst, const LocalTensor<T>& src,                  \
                     const uint32_t* dstShape, const uint32_t* srcShape,                    \
                     const LocalTensor<uint8_t>& sharedTmpBuffer = detail::lib::Stack()),   \
                    (sharedTmpBuffer), BroadcastTo<dim, axis>(call, dst, src, dstShape, srcShape))
__NPUSIM_BROADCAST(Broadcast)
__NPUSIM_BROADCAST(BroadCast)

}  // namespace AscendC

#endif
