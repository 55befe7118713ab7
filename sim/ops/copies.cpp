// clang-format off
#include "sim/ops/values/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sim/ops/copies.cpp"
#include <hwy/foreach_target.h>
// clang-format on

#include "sim/ops/copies.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/ops/values/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npusim::HWY_NAMESPACE {
namespace {

/// The host does not fetch ahead across pages, and runs of a few lines are over before it starts.
bool is_worth_prefetching(const JointPiece::Axis& inner, size_t bytes) {
  constexpr int64_t kPageBytes = 4096;
  return bytes >= 1024 && bytes <= kPageBytes / 2 &&
         std::max(inner.stride[0], inner.stride[1]) >= kPageBytes;
}

HWY_INLINE void prefetch(const std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(from + at);
    __builtin_prefetch(to + at, 1);
  }
}

template <size_t kBytes>
HWY_INLINE void copy_run(std::byte* to, const std::byte* from) {
  if constexpr (HWY_TARGET == HWY_SCALAR || kBytes <= 16) {
    std::array<std::byte, kBytes> run;
    std::memcpy(run.data(), from, kBytes);
    std::memcpy(to, run.data(), kBytes);
  } else {
    using D = hn::CappedTag<uint8_t, kBytes>;
#pragma GCC unroll 4
    for (size_t at = 0; at < kBytes; at += kLanes<D>) {
      store_lanes(load_lanes(D{}, from + at, kLanes<D>), to + at, kLanes<D>);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// A vector of every `kStep`-th element.
template <class T, int kStep>
HWY_INLINE hn::Vec<TagOf<T>> load_every(const std::byte* from) {
  using D = TagOf<T>;
  if constexpr (kStep == 1) {
    return load_lanes(D{}, from, kLanes<D>);
  } else {
    return hn::ConcatEven(D{}, load_every<T, kStep / 2>(from + kStep / 2 * sizeof(hn::Vec<D>)),
                          load_every<T, kStep / 2>(from));
  }
}

template <class T, int kStep>
int64_t pick(std::byte* to, const std::byte* from, int64_t count) {
  constexpr int64_t kWidth = kLanes<TagOf<T>>;
  int64_t done = 0;
  // A vector reads on up to the next element, so the last is left.
  for (; done + kWidth < count; done += kWidth) {
    store_lanes(load_every<T, kStep>(from + done * kStep * sizeof(T)), to + done * sizeof(T),
                kWidth);
  }
  return done;
}

/// To every other element. Only AVX-512 can store some lanes of any size.
template <class T>
int64_t spread([[maybe_unused]] std::byte* to, [[maybe_unused]] const std::byte* from,
               [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#if HWY_TARGET == HWY_AVX3
  using D = TagOf<T>;
  using Pairs = hn::RepartitionToWide<D>;
  const auto even = hn::TestBit(hn::Not(hn::Iota(D{}, 0)), hn::Set(D{}, 1));
  for (constexpr int64_t kWidth = kLanes<Pairs>; done + kWidth <= count; done += kWidth) {
    hn::BlendedStore(hn::BitCast(D{}, load<T>(Pairs{}, from + done * sizeof(T), kWidth)), even, D{},
                     reinterpret_cast<T*>(to + 2 * done * sizeof(T)));
  }
#endif
  return done;
}
#endif

/// Copies single elements a vector at a time, if their strides suit. Returns how many it did.
template <size_t kBytes>
int64_t copy_elements([[maybe_unused]] const JointPiece::Axis& axis, [[maybe_unused]] std::byte* to,
                      [[maybe_unused]] const std::byte* from) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kBytes != 0 && kBytes <= 8) {
    using T = hwy::UnsignedFromSize<kBytes>;
    if constexpr (kBytes < 8) {
      if (axis.stride[0] == 2 * kBytes && axis.stride[1] == kBytes) {
        return spread<T>(to, from, axis.count);
      }
    }
    switch (axis.stride[0] == kBytes ? axis.stride[1] : 0) {
      case 2 * kBytes: return pick<T, 2>(to, from, axis.count);
      case 4 * kBytes: return pick<T, 4>(to, from, axis.count);
      case 8 * kBytes: return pick<T, 8>(to, from, axis.count);
      default: break;
    }
  }
#endif
  return 0;
}

/// With the size known when compiled (kBytes is not 0), each copy is a move or two.
template <size_t kBytes>
void copy_runs(const JointPiece& outer, const JointPiece::Axis& inner, size_t bytes, std::byte* to,
               const std::byte* from) {
  const int64_t count = inner.count;
  const int64_t to_step = inner.stride[0];
  const int64_t from_step = inner.stride[1];
  const int64_t prefetched = kBytes == 0 && is_worth_prefetching(inner, bytes) ? count : 0;
  for_each_offset(outer, [=](const PerView& offset) HWY_ATTR {
    std::byte* target = to + offset[0];
    const std::byte* source = from + offset[1];
#pragma GCC unroll 4
    for (int64_t i = copy_elements<kBytes>(inner, target, source); i < count; ++i) {
      if constexpr (kBytes == 0) {
        if (const int64_t ahead = i + 2; ahead < prefetched) {
          prefetch(target + ahead * to_step, source + ahead * from_step, bytes);
        }
        std::memmove(target + i * to_step, source + i * from_step, bytes);
      } else {
        copy_run<kBytes>(target + i * to_step, source + i * from_step);
      }
    }
  });
}

void copy_rows(const JointPiece& outer, const JointPiece::Axis& inner, size_t bytes, std::byte* to,
               const std::byte* from) {
  switch (bytes) {
    case 1: return copy_runs<1>(outer, inner, bytes, to, from);
    case 2: return copy_runs<2>(outer, inner, bytes, to, from);
    case 4: return copy_runs<4>(outer, inner, bytes, to, from);
    case 8: return copy_runs<8>(outer, inner, bytes, to, from);
    case 16: return copy_runs<16>(outer, inner, bytes, to, from);
    case 32: return copy_runs<32>(outer, inner, bytes, to, from);
    case 64: return copy_runs<64>(outer, inner, bytes, to, from);
    case 128: return copy_runs<128>(outer, inner, bytes, to, from);
    default: return copy_runs<0>(outer, inner, bytes, to, from);
  }
}

}  // namespace
}  // namespace npusim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace npusim {
namespace {

/// Pairs each piece of the view with its place in a dense array, which takes slot `dense_slot`.
void copy_dense(const View& view, size_t dense_slot, std::byte* to, const std::byte* from) {
  if (view.contiguous && view.elements != 0) {
    std::memmove(to, from, view.elements * view.element_bytes);
    return;
  }
  int64_t dense_offset = 0;
  for (const Strided& strided : view.pieces) {
    std::array<int64_t, kMostAxes + 1> bytes_from{};
    bytes_from[strided.rank] = view.element_bytes;
    for (int axis = strided.rank - 1; axis >= 0; --axis) {
      bytes_from[axis] = bytes_from[axis + 1] * strided.count[axis];
    }
    JointPiece piece;
    piece.offset[dense_slot] = dense_offset;
    piece.offset[1 - dense_slot] = strided.offset;
    for (int axis = 0; axis < strided.rank; ++axis) {
      PerView stride{};
      stride[dense_slot] = bytes_from[axis + 1];
      stride[1 - dense_slot] = strided.stride[axis];
      piece.then(strided.count[axis], stride);
    }
    copy_piece(piece, view.element_bytes, to, from);
    dense_offset += bytes_from[0];
  }
}

}  // namespace

void copy_piece(JointPiece piece, int64_t element_bytes, std::byte* to, const std::byte* from) {
  const size_t bytes = take_run(piece, {element_bytes, element_bytes}) * element_bytes;
  const JointPiece::Axis rows = take_rows(piece);
  NPUSIM_DISPATCH(copy_rows)(piece, rows, bytes, to, from);
}

void copy_views(const Operation& operation, std::vector<std::byte>& scratch) {
  const View& to = operation.views[0];
  const View& from = operation.views[1];
  if (is_on_host(to) && is_on_host(from) && operation.order == Order::any) {
    for (size_t index = 0; index < to.pieces.size(); ++index) {
      copy_piece(joint_piece({&to, 2}, index), to.element_bytes, to.host, from.host);
    }
    return;
  }
  scratch.resize(std::max<size_t>(scratch.size(), to.elements * to.element_bytes));
  gather(from, scratch.data());
  scatter(to, scratch.data());
}

void gather(const View& view, std::byte* dense) {
  if (is_on_host(view)) {
    copy_dense(view, 0, dense, view.host);
  } else {
    for_each_run(view, [&](Range run, int64_t at) { view.buffer->region->read(run, dense + at); });
  }
}

void scatter(const View& view, const std::byte* dense) {
  if (is_on_host(view)) {
    copy_dense(view, 1, view.host, dense);
  } else {
    for_each_run(view, [&](Range run, int64_t at) { view.buffer->region->write(run, dense + at); });
  }
}

}  // namespace npusim
#endif
