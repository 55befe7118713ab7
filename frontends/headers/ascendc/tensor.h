#pragma once

// LocalTensor and GlobalTensor, and static tensors' allocator.

#include "data_format.h"
#include "layout.h"

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

namespace AscendC {

/// The address of a buffer of a TPipe.
using TBufHandle = uint8_t*;
using TTagType = int32_t;

struct ShapeInfo {
  ShapeInfo() = default;
  __NPUSIM_CALL ShapeInfo(uint8_t rank, const uint32_t lengths[], uint8_t originalRank,
                          const uint32_t originalLengths[], DataFormat format)
      : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = lengths[axis];
    }
    for (int axis = 0; axis < originalRank; ++axis) {
      originalShape[axis] = originalLengths[axis];
    }
  }
  __NPUSIM_CALL ShapeInfo(uint8_t rank, const uint32_t lengths[],
                          DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, lengths, rank, lengths, format) {}

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  uint32_t shape[K_MAX_DIM];
  uint32_t originalShape[K_MAX_DIM];
  DataFormat dataFormat = DataFormat::ND;
};

__NPUSIM_CALL uint64_t GetShapeSize(const ShapeInfo& info) {
  uint64_t elements = 1;
  for (int axis = 0; axis < info.shapeDim; ++axis) {
    elements *= info.shape[axis];
  }
  return elements;
}

template <class T>
class LocalTensor;

namespace detail {

/// The chip files' name for a memory.
__NPUSIM_CALL constexpr const char* NameOf(Hardware memory) {
  switch (memory) {
    case Hardware::L1: return "l1";
    case Hardware::L0A: return "l0a";
    case Hardware::L0B: return "l0b";
    case Hardware::L0C: return "l0c";
    case Hardware::BIAS: return "bt";
    case Hardware::FIXBUF: return "fb";
    default: return "ub";
  }
}

/// A mixed kernel declares the buffers of both kinds of core, and each core has only its own.
__NPUSIM_CALL constexpr bool IsOnThisCore(Hardware memory) {
  return g_coreType == MIX || (g_coreType == AIV) == (memory == Hardware::UB);
}

/// Calls `use` with the memory as a constant, and gives 0 for one that this core lacks.
template <class Use>
__NPUSIM_CALL uint64_t InMemory(Hardware memory, Use use) {
  if constexpr (g_coreType != AIV) {
    switch (memory) {
      case Hardware::L1: return use("l1");
      case Hardware::L0A: return use("l0a");
      case Hardware::L0B: return use("l0b");
      case Hardware::L0C: return use("l0c");
      case Hardware::BIAS: return g_coreType == AIC ? use("bt") : 0;
      case Hardware::FIXBUF: return g_coreType == AIC ? use("fb") : 0;
      default: break;
    }
  }
  return g_coreType != AIC && memory == Hardware::UB ? use("ub") : 0;
}

__NPUSIM_LATE Hardware MemoryAt(uint8_t position) {
  // Where the position does not fold, this spares a vector core the tests for other memories.
  return g_coreType == AIV && !__builtin_constant_p(position)
             ? Hardware::UB
             : GetPhyType(static_cast<TPosition>(position));
}

__NPUSIM_LATE uint64_t StartOf(Hardware memory) {
  const auto whole = [](const char* name) __attribute__((always_inline, nodebug)) {
    return __npusim_view(name, name, 0, __npusim_whole_memory);
  };
  return InMemory(memory, whole);
}

/// What a tensor's address in its memory counts from.
__NPUSIM_LATE uint64_t OriginOf(bool hasBuffer, uint64_t origin, uint8_t position) {
  return hasBuffer ? origin : StartOf(MemoryAt(position));
}

/// Points at a byte of a memory, with no bounds but the memory's.
template <class T>
__NPUSIM_CALL T* At(Hardware memory, uint64_t address) {
  return reinterpret_cast<T*>(StartOf(memory) + address);
}

/// A raw intrinsic's pointer may be a plain number, which counts from the start of its memory.
template <class T>
__NPUSIM_CALL T* Raw(T* pointer, Hardware memory) {
  auto address = reinterpret_cast<uint64_t>(pointer);
#ifndef __NPUSIM_UNNAMED /* get_imm */
  if (const uint64_t inUb = address - StartOf(Hardware::UB); inUb <= UINT32_MAX) {
    address = inUb;
  }
#endif
  return memory != Hardware::GM && address <= UINT32_MAX ? At<T>(memory, address) : pointer;
}

/// Marks a local address as one that automatic synchronisation sees.
template <class T>
__NPUSIM_CALL T* Synchronised(T* pointer) {
  return static_cast<T*>(__npusim_tensor(pointer, false));
}

template <class T>
__NPUSIM_CALL constexpr int64_t BytesOf(int64_t elements) {
  return kBits<T> == 4 ? elements / 2 : elements * (kBits<T> / 8);
}

template <class T, class Byte>
__NPUSIM_CALL T ElementOf(Byte* first, int64_t index) {
  if constexpr (kBits<T> == 4) {
    return first[index / 2].storage >> index % 2 * 4;
  } else {
    return first[index];
  }
}

template <class T>
__NPUSIM_CALL void SetElement(T* first, int64_t index, T value) {
  if constexpr (kBits<T> == 4) {
    uint8_t& pair = first[index / 2].storage;
    pair = index % 2 == 0 ? (pair & 0xf0) | value.storage : (pair & 15) | value.storage << 4;
  } else {
    first[index] = value;
  }
}

/// A tensor has room for a shape only if the kernel's source names one, as few do.
class Shaped {
 public:
  template <class Info = ShapeInfo>
  __NPUSIM_CALL void SetShapeInfo(const Info& info) {
    shapeInfo_ = info;
  }
  __NPUSIM_CALL auto GetShapeInfo() const { return shapeInfo_; }

 private:
  struct None {};
  [[no_unique_address]] std::conditional_t<__NPUSIM_HAS_SHAPES, ShapeInfo, None> shapeInfo_;
};

enum class Op { add, sub, mul, div, bit_and, bit_or, lt, gt, le, ge, eq, ne };
template <Op op, class T>
struct Expression {
  const LocalTensor<T>& a;
  const LocalTensor<T>& b;
};
template <class Result, Op op, class T>
__NPUSIM_CALL void Assign(const LocalTensor<Result>& to, const Expression<op, T>& expression);

/// By the handle of its buffer.
struct UserTag {
  TBufHandle buffer;
  TTagType tag;
};
inline UserTag user_tags[64];
__NPUSIM_CALL UserTag& UserTagOf(TBufHandle buffer) {
  UserTag* entry = user_tags;
  for (; entry->buffer != buffer && entry->buffer != nullptr; ++entry) {
  }
  if (entry->buffer == nullptr) {
    *entry = {buffer, -1};
  }
  return *entry;
}

}  // namespace detail

struct TBuffAddr {
  uint32_t dataLen = 0;
  uint8_t logicPos = static_cast<uint8_t>(TPosition::VECCALC);
  /// Without a buffer, as when a kernel sets the other members itself, any byte may be reached.
  bool hasBuffer = false;
  uint16_t noPadding = 0;
  /// In its memory.
  uint64_t bufferAddr = __npusim_undefined_address();
  /// npusim's address of the memory's first byte, counted from the buffer that gives the bounds.
  uint64_t origin = 0;
  TBufHandle bufferHandle = nullptr;
};

namespace detail {

/// `buffer` is npusim's address of the byte that its memory has at `address`.
__NPUSIM_CALL TBuffAddr Place(TPosition position, uint64_t buffer, uint64_t address,
                              uint32_t bytes) {
  return {.dataLen = bytes,
          .logicPos = static_cast<uint8_t>(position),
          .hasBuffer = true,
          .bufferAddr = address,
          .origin = buffer - address,
          .bufferHandle = reinterpret_cast<TBufHandle>(buffer)};
}

/// Bounds and a name for bytes that no TPipe hands out.
__NPUSIM_CALL TBuffAddr View(const char* name, TPosition position, uint32_t address,
                             uint32_t bytes) {
  const auto view = [=](const char* memory) __attribute__((always_inline, nodebug)) {
    return __npusim_view(name, memory, address, bytes);
  };
  return Place(position, InMemory(GetPhyType(position), view), address, bytes);
}

}  // namespace detail

template <class T>
class LocalTensor : public detail::Shaped {
 public:
  using PrimType = T;

  __NPUSIM_CALL LocalTensor() {}
  __NPUSIM_CALL explicit LocalTensor(const TBuffAddr& address) : address_(address) {}
  __NPUSIM_CALL LocalTensor(TPosition position, uint32_t address, uint32_t count,
                            const char* name = __npusim_name(0))
      : address_(detail::View(name, position, address, detail::BytesOf<T>(count))) {}

  __NPUSIM_CALL Hardware Memory() const { return detail::MemoryAt(address_.logicPos); }
  /// The address as calls use it, which automatic synchronisation sees.
  __NPUSIM_CALL T* Pointer() const {
    return detail::Synchronised(reinterpret_cast<T*>(GetPhyAddr()));
  }
  __NPUSIM_CALL uint64_t GetPhyAddr(uint32_t offset = 0) const {
    const uint64_t origin =
        detail::OriginOf(address_.hasBuffer, address_.origin, address_.logicPos);
    return origin + address_.bufferAddr + detail::BytesOf<T>(static_cast<int32_t>(offset));
  }

  __NPUSIM_CALL T GetValue(uint32_t index) const {
    if ASCEND_IS_AIC {
      return T(0);
    } else {
      return detail::ElementOf<T>(Pointer(), static_cast<int32_t>(index));
    }
  }
  template <class Value>
  __NPUSIM_CALL void SetValue(uint32_t index, const Value value) const {
    if ASCEND_IS_NOT_AIC {
      detail::SetElement(Pointer(), static_cast<int32_t>(index), static_cast<T>(value));
    }
  }
  __NPUSIM_CALL T& operator()(uint32_t index) const {
    return Pointer()[static_cast<int32_t>(index)];
  }

  __NPUSIM_CALL LocalTensor operator[](uint32_t offset) const {
    const int64_t bytes = detail::BytesOf<T>(static_cast<int32_t>(offset));
    LocalTensor rest = *this;
    rest.address_.bufferAddr += bytes;
    rest.address_.dataLen -= bytes;
    return rest;
  }
  template <class Other>
  __NPUSIM_CALL LocalTensor<Other> ReinterpretCast() const {
    return LocalTensor<Other>(address_);
  }

  __NPUSIM_CALL int32_t GetPosition() const { return address_.logicPos; }
  __NPUSIM_CALL uint32_t GetLength() const { return address_.dataLen; }
  __NPUSIM_CALL uint32_t GetSize() const {
    return detail::kBits<T> == 4 ? 2 * address_.dataLen : address_.dataLen / sizeof(T);
  }
  __NPUSIM_CALL void SetSize(uint32_t count) { address_.dataLen = detail::BytesOf<T>(count); }
  __NPUSIM_CALL void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
  __NPUSIM_CALL TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
  __NPUSIM_CALL void SetAddr(const TBuffAddr& address) { address_ = address; }
  template <class Other>
  __NPUSIM_CALL void SetAddrWithOffset(LocalTensor<Other>& from, uint32_t offset) {
    address_ = from.address_;
    address_.bufferAddr += detail::BytesOf<Other>(offset);
  }
  __NPUSIM_CALL void InitBuffer(uint32_t address, uint32_t count) {
    address_.hasBuffer = false;
    address_.bufferAddr = address;
    SetSize(count);
  }
  __NPUSIM_CALL void SetUserTag(TTagType tag) { detail::UserTagOf(GetBufferHandle()).tag = tag; }
  __NPUSIM_CALL TTagType GetUserTag() const { return detail::UserTagOf(GetBufferHandle()).tag; }

  template <detail::Op op, class Source>
  __NPUSIM_CALL void operator=(const detail::Expression<op, Source>& expression) {
    detail::Assign(*this, expression);
  }
#define __NPUSIM_OPERATOR(symbol, op)                                                        \
  __NPUSIM_CALL detail::Expression<detail::Op::op, T> operator symbol(const LocalTensor & b) \
      const {                                                                                \
    return {*this, b};                                                                       \
  }
  __NPUSIM_OPERATOR(+, add)
  __NPUSIM_OPERATOR(-, sub)
  __NPUSIM_OPERATOR(*, mul)
  __NPUSIM_OPERATOR(/, div)
  __NPUSIM_OPERATOR(&, bit_and)
  __NPUSIM_OPERATOR(|, bit_or)
  __NPUSIM_OPERATOR(<, lt)
  __NPUSIM_OPERATOR(>, gt)
  __NPUSIM_OPERATOR(<=, le)
  __NPUSIM_OPERATOR(>=, ge)
  __NPUSIM_OPERATOR(==, eq)
  __NPUSIM_OPERATOR(!=, ne)
#undef __NPUSIM_OPERATOR

  TBuffAddr address_;
};

template <class T>
class GlobalTensor : public detail::Shaped {
 public:
  using PrimType = T;

  __NPUSIM_CALL GlobalTensor() {}

  __NPUSIM_CALL void SetGlobalBuffer(T* first, uint64_t count = 0) {
    address_ = first;
    bufferSize_ = count;
  }
  /// The address as calls use it, which automatic synchronisation sees.
  __NPUSIM_CALL T* Pointer() const { return static_cast<T*>(__npusim_tensor(address_, true)); }
  __NPUSIM_CALL const T* GetPhyAddr() const { return address_; }
  __NPUSIM_CALL T* GetPhyAddr(uint64_t offset) const {
    return address_ + (detail::kBits<T> == 4 ? offset / 2 : offset);
  }

  __NPUSIM_CALL T GetValue(uint64_t index) const { return detail::ElementOf<T>(Pointer(), index); }
  __NPUSIM_CALL void SetValue(uint64_t index, T value) const {
    detail::SetElement(Pointer(), index, value);
  }
  __NPUSIM_CALL T& operator()(uint64_t index) const { return Pointer()[index]; }

  __NPUSIM_CALL GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.SetGlobalBuffer(GetPhyAddr(offset), bufferSize_ - offset);
    return rest;
  }
  template <class Other>
  __NPUSIM_CALL GlobalTensor<Other> ReinterpretCast() const {
    GlobalTensor<Other> other;
    other.SetGlobalBuffer(reinterpret_cast<Other*>(address_),
                          bufferSize_ * detail::kBits<T> / detail::kBits<Other>);
    other.cacheMode_ = cacheMode_;
    return other;
  }

  __NPUSIM_CALL uint64_t GetSize() const { return bufferSize_; }
  __NPUSIM_CALL void SetAddr(uint64_t offset) { address_ = GetPhyAddr(offset); }
  template <CacheRwMode = CacheRwMode::RW>
  __NPUSIM_CALL void SetL2CacheHint(CacheMode mode) {
    cacheMode_ = mode;
  }

  T* address_ = reinterpret_cast<T*>(__npusim_undefined_address());
  uint64_t bufferSize_ = 0;
  CacheMode cacheMode_ = CacheMode::CACHE_MODE_NORMAL;
};

namespace detail {

/// A tensor that also holds a layout.
template <class Tensor, class Trait>
class WithTrait : public Tensor {
 public:
  using Tensor::Tensor;
  __NPUSIM_CALL Trait& GetTensorTrait() { return trait_; }
  __NPUSIM_CALL const Trait& GetTensorTrait() const { return trait_; }
  __NPUSIM_CALL void SetTensorTrait(const Trait& trait) { trait_ = trait; }

 protected:
  Trait trait_;
};

}  // namespace detail

template <class T, TPosition position, class Layout>
class LocalTensor<detail::Trait<T, position, Layout>>
    : public detail::WithTrait<LocalTensor<T>, detail::Trait<T, position, Layout>> {
 public:
  __NPUSIM_CALL LocalTensor() {}
  __NPUSIM_CALL explicit LocalTensor(const TBuffAddr& address) { this->address_ = address; }
  __NPUSIM_CALL LocalTensor(uint32_t address, const Layout& layout = {},
                            const char* name = __npusim_name(0))
      : LocalTensor(detail::View(name, position, address, detail::BytesOf<T>(layout.GetSize()))) {
    this->trait_ = layout;
  }
  __NPUSIM_CALL LocalTensor operator[](uint32_t offset) const {
    LocalTensor rest = *this;
    rest.address_ = LocalTensor<T>::operator[](offset).address_;
    return rest;
  }
};

template <class T, TPosition position, class Layout>
class GlobalTensor<detail::Trait<T, position, Layout>>
    : public detail::WithTrait<GlobalTensor<T>, detail::Trait<T, position, Layout>> {
 public:
  __NPUSIM_CALL GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.SetGlobalBuffer(this->GetPhyAddr(offset), this->bufferSize_ - offset);
    return rest;
  }
};

/// Packs static tensors one after another, without rounding.
template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
  static constexpr TPosition kPosition = memory == Hardware::UB     ? TPosition::VECCALC
                                         : memory == Hardware::L1   ? TPosition::A1
                                         : memory == Hardware::L0A  ? TPosition::A2
                                         : memory == Hardware::L0B  ? TPosition::B2
                                         : memory == Hardware::L0C  ? TPosition::CO1
                                         : memory == Hardware::BIAS ? TPosition::C2
                                                                    : TPosition::C2PIPE2GM;

 public:
  template <TPosition position, class T>
  __NPUSIM_CALL LocalTensor<T> Alloc(uint32_t count, const char* name = __npusim_name(0)) {
    static_assert(GetPhyType(position) == memory, "the position lies in another memory");
    const uint32_t address = next_;
    next_ += detail::BytesOf<T>(count);
    return LocalTensor<T>(position, address, count, name);
  }
  template <TPosition position, class T, uint32_t count>
  __NPUSIM_CALL LocalTensor<T> Alloc(const char* name = __npusim_name(0)) {
    return Alloc<position, T>(count, name);
  }
  template <class T>
  __NPUSIM_CALL LocalTensor<T> Alloc(uint32_t count, const char* name = __npusim_name(0)) {
    return Alloc<kPosition, T>(count, name);
  }
  template <class T, uint32_t count>
  __NPUSIM_CALL LocalTensor<T> Alloc(const char* name = __npusim_name(0)) {
    return Alloc<kPosition, T>(count, name);
  }
  template <class Trait, class Layout = typename Trait::LiteLayoutType,
            class = std::enable_if_t<layouts::is_layout_v<Layout>>>
  __NPUSIM_CALL LocalTensor<Trait> Alloc(const Layout& layout = {},
                                         const char* name = __npusim_name(0)) {
    LocalTensor<Trait> tensor(Alloc<Trait::tPos, PrimT<Trait>>(layout.GetSize(), name).address_);
    tensor.SetTensorTrait(layout);
    return tensor;
  }
  __NPUSIM_CALL uint32_t GetCurAddr() const { return next_; }

 private:
  uint32_t next_ = 0;
};

}  // namespace AscendC
