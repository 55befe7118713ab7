#include "sim/view/walk.h"

#include <algorithm>
#include <cstring>

namespace npusim {
namespace {

/// The host does not fetch ahead across pages, and runs of a few lines are over before it starts.
bool is_worth_prefetching(const JointPiece::Axis& inner, size_t bytes) {
  constexpr int64_t kPageBytes = 4096;
  return bytes >= 1024 && bytes <= kPageBytes / 2 &&
         std::max(inner.stride[0], inner.stride[1]) >= kPageBytes;
}

[[gnu::always_inline]] inline void prefetch(const std::byte* to, const std::byte* from,
                                            size_t bytes) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(from + at);
    __builtin_prefetch(to + at, 1);
  }
}

/// With the size known when compiled (kBytes is not 0), each copy is a move or two.
template <size_t kBytes>
void copy_runs(const JointPiece& outer, const JointPiece::Axis& inner, size_t bytes, std::byte* to,
               const std::byte* from) {
  const int64_t count = inner.count;
  const int64_t to_step = inner.stride[0];
  const int64_t from_step = inner.stride[1];
  const int64_t prefetched = kBytes == 0 && is_worth_prefetching(inner, bytes) ? count : 0;
  for_each_offset(outer, [=](const PerView& offset) {
    std::byte* target = to + offset[0];
    const std::byte* source = from + offset[1];
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (kBytes == 0) {
        if (const int64_t ahead = i + 2; ahead < prefetched) {
          prefetch(target + ahead * to_step, source + ahead * from_step, bytes);
        }
        std::memmove(target + i * to_step, source + i * from_step, bytes);
      } else {
        std::array<std::byte, kBytes> run;
        std::memcpy(run.data(), source + i * from_step, kBytes);
        std::memcpy(target + i * to_step, run.data(), kBytes);
      }
    }
  });
}

/// Pairs each piece of the view with its place in a dense array, which takes slot `dense_slot`.
void copy_dense(const View& view, size_t dense_slot, std::byte* to, const std::byte* from) {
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

JointPiece joint_piece(std::span<const View> views, size_t index) {
  JointPiece piece;
  const Strided& first = views[0].pieces[index];
  for (size_t slot = 0; slot < views.size(); ++slot) {
    piece.offset[slot] = views[slot].pieces[index].offset;
  }
  for (int axis = 0; axis < first.rank; ++axis) {
    PerView stride{};
    for (size_t slot = 0; slot < views.size(); ++slot) {
      stride[slot] = views[slot].pieces[index].stride[axis];
    }
    piece.then(first.count[axis], stride);
  }
  return piece;
}

int64_t take_run(JointPiece& piece, const PerView& element_bytes) {
  if (piece.rank == 0 || piece.empty() || piece.axes[piece.rank - 1].stride != element_bytes) {
    return 1;
  }
  return piece.axes[--piece.rank].count;
}

void copy_piece(JointPiece piece, int64_t element_bytes, std::byte* to, const std::byte* from) {
  const size_t bytes = take_run(piece, {element_bytes, element_bytes}) * element_bytes;
  const JointPiece::Axis inner =
      piece.rank == 0 ? JointPiece::Axis{1, {}} : piece.axes[--piece.rank];
  switch (bytes) {
    case 1: return copy_runs<1>(piece, inner, bytes, to, from);
    case 2: return copy_runs<2>(piece, inner, bytes, to, from);
    case 4: return copy_runs<4>(piece, inner, bytes, to, from);
    case 8: return copy_runs<8>(piece, inner, bytes, to, from);
    case 16: return copy_runs<16>(piece, inner, bytes, to, from);
    case 32: return copy_runs<32>(piece, inner, bytes, to, from);
    case 64: return copy_runs<64>(piece, inner, bytes, to, from);
    case 128: return copy_runs<128>(piece, inner, bytes, to, from);
    default: return copy_runs<0>(piece, inner, bytes, to, from);
  }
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
