#pragma once

// What all high-level calls share: their temporary space, and the forms with and without it.

#include "sizes.h"

#define __NPUSIM_LAMBDA __attribute__((always_inline, nodebug))
#define __NPUSIM_LIST(...) __VA_ARGS__
#define __NPUSIM_MORE(...) __VA_OPT__(, ) __VA_ARGS__

/// Defines a call whose `body` has a Call named `call`. The other arguments are lists in brackets.
#define __NPUSIM_COMPOSED(Name, head, parameters, space, ...) \
  template <__NPUSIM_LIST head>                               \
  __NPUSIM_CALL void Name parameters {                        \
    if ASCEND_IS_NOT_AIC {                                    \
      using namespace detail::lib;                            \
      __npusim_composed(#Name);                               \
      Call call{#Name __NPUSIM_MORE space};                   \
      __VA_ARGS__;                                            \
    }                                                         \
  }
#define __NPUSIM_WITH_TMP(Name, head, before, after, ...)                                      \
  __NPUSIM_COMPOSED(                                                                           \
      Name, head,                                                                              \
      (__NPUSIM_LIST before, const LocalTensor<uint8_t>& sharedTmpBuffer __NPUSIM_MORE after), \
      (sharedTmpBuffer), using namespace detail::absent;                                       \
      call.NoteOperands(dst, src, src0, src1); __VA_ARGS__)
/// Both forms: with sharedTmpBuffer between the two lists of parameters, and on the stack buffer.
#define __NPUSIM_WITH_TMP_OR_STACK(Name, head, before, after, ...) \
  __NPUSIM_WITH_TMP(Name, head, before, after, __VA_ARGS__)        \
  __NPUSIM_COMPOSED(Name, head, (__NPUSIM_LIST before __NPUSIM_MORE after), (Stack()), __VA_ARGS__)

namespace AscendC {

// A kernel may name these without any call.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};
enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
  bool isCheckTiling = true;
  uint32_t oriSrcM = 0, oriSrcK = 0;
  SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{};

/// What these names mean in a call that has no such parameter.
namespace detail::absent {
constexpr int dst = 0, src = 0, src0 = 0, src1 = 0;
}

namespace detail::lib {

__NPUSIM_CALL LocalTensor<uint8_t> Stack() {
  LocalTensor<uint8_t> stack;
  PopStackBuffer<uint8_t, TPosition::LCM>(stack);
  return stack;
}

/// The bytes of a tensor that a call uses.
struct Used {
  template <class T>
  __NPUSIM_CALL Used(const LocalTensor<T>& tensor, int64_t count)
      : begin(tensor.address_.bufferAddr), end(begin + BytesOf<T>(count)) {}

  int64_t begin, end;
};

enum class Overlap {
  forbidden,
  /// The vendor forbids any, but its own operators start both operands at one address.
  onlyInPlace,
  /// npusim's values are then a card's, so it is a warning.
  asOnCard
};

/// One high-level call. It hands out its temporary space, and leaves that undefined,
/// in normal mode and with a full mask.
class Call {
 public:
  __NPUSIM_CALL explicit Call(const char* name) : name(name) {}
  __NPUSIM_CALL Call(const char* name, const LocalTensor<uint8_t>& space)
      : name(name),
        bytes(space.GetSize()),
        rest_(space),
        start_(space.address_.bufferAddr),
        address_(space.GetPhyAddr()) {}
  __NPUSIM_CALL ~Call() {
    __npusim("forget", address_, used_);
    set_mask_norm();
    PassMask({~0ULL, ~0ULL});
  }

  __NPUSIM_CALL void Require(uint32_t needed) {
    if (bytes < needed) {
      __NPUSIM_STOP("memory-overflow",
                    "%s needs %u B of temporary space here, but has %u\nhint: the host's "
                    "Get...TmpSize function gives the size. Without sharedTmpBuffer, the space is "
                    "the UB that InitBuffer has left",
                    name, needed, bytes);
    }
    RequireClear(needed);
  }
  template <class... Operand>
  __NPUSIM_CALL void NoteOperands(const Operand&... operands) {
    ((first_operand_ = min(first_operand_, OffsetOf(operands))), ...);
    RequireClear(0);
  }
  /// A card writes these first bytes of the space, whichever of them npusim's composition uses.
  __NPUSIM_CALL void RequireClear(uint32_t used) {
    used_ = max(used_, min(used, bytes));
    if (first_operand_ < used_) {
      __NPUSIM_STOP("buffer-overlap",
                    "an operand of %s lies %u B into its sharedTmpBuffer, which the call "
                    "overwrites\nhint: give the temporary space a buffer of its own",
                    name, static_cast<uint32_t>(first_operand_));
    }
  }
  __NPUSIM_CALL void RequireThat(bool holds, const char* what) const {
    if (!holds) {
      __NPUSIM_STOP("operand-range", "%s needs %s", name, what);
    }
  }
  template <class T>
  __NPUSIM_CALL void RequireBlocks(uint32_t count, const char* what) const {
    if (count % kPerBlock<T> != 0) {
      __NPUSIM_STOP("misaligned", "%s needs %s to be a multiple of %d elements, not %u", name, what,
                    kPerBlock<T>, count);
    }
  }
  template <Overlap overlap = Overlap::forbidden>
  __NPUSIM_CALL void RequireApart(const Used& dst, const Used& src) const {
    if (unlikely(dst.begin < src.end && src.begin < dst.end &&
                 (overlap != Overlap::onlyInPlace || dst.begin != src.begin))) {
      __npusim(overlap == Overlap::asOnCard ? "warn buffer-overlap" : "error buffer-overlap",
               "give it a tensor of its own",
               "the destination of %s overlaps a source, which the vendor's call does not allow",
               name);
    }
  }
  /// With isReuseSource, a card computes in the source of a call of float.
  template <bool isReuseSource, class T>
  __NPUSIM_CALL void Spoil(const LocalTensor<T>& src, const LocalTensor<T>& dst,
                           int64_t count) const {
    if (isReuseSource && kIsAny<T, float> && src.address_.bufferAddr != dst.address_.bufferAddr) {
      __npusim("forget", src.GetPhyAddr(), BytesOf<T>(count));
    }
  }

  /// The next whole blocks of the space.
  template <class T>
  __NPUSIM_CALL LocalTensor<T> TakeTensor(uint32_t count) {
    return std::exchange(rest_, rest_[sizes::Rounded(BytesOf<T>(count), sizes::kBlock)])
        .template ReinterpretCast<T>();
  }
  template <class T = float>
  __NPUSIM_CALL T* Take(uint32_t count) {
    return TakeTensor<T>(count).Pointer();
  }

  const char* const name;
  const uint32_t bytes = 0;

 private:
  template <class T>
  __NPUSIM_CALL uint64_t OffsetOf(const LocalTensor<T>& tensor) const {
    return tensor.address_.bufferAddr - start_;
  }
  template <class Scalar>
  __NPUSIM_CALL uint64_t OffsetOf(const Scalar&) const {
    return ~0ULL;
  }

  LocalTensor<uint8_t> rest_;
  const uint64_t start_ = 0, address_ = 0;
  uint32_t used_ = 0;
  /// From the start of the space.
  uint64_t first_operand_ = ~0ULL;
};

/// Calls `use(first, count)` for each piece of a range.
template <class Use>
__NPUSIM_CALL void InPieces(int64_t total, int64_t each, Use use) {
  for (int64_t first = 0; first < total; first += each) {
    use(first, min(each, total - first));
  }
}

/// What SetShapeInfo gave the tensor.
template <class T>
__NPUSIM_CALL ShapeInfo ShapeOf(const Call& call, const LocalTensor<T>& tensor) {
  ShapeInfo shape;
  if constexpr (__NPUSIM_HAS_SHAPES) {
    shape = tensor.GetShapeInfo();
  }
  call.RequireThat(shape.shapeDim != 0, "a shape, as an argument or from SetShapeInfo");
  return shape;
}

/// Fails to compile on the 310P.
template <class T>
using On910B = typename Takes<T, std::conditional_t<kIs310P, void, T>>::Type;

}  // namespace detail::lib
}  // namespace AscendC
