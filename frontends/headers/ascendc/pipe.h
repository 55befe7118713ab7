#pragma once

// TPipe and TBufPool, which give queues and TBufs their memory.

#include "queue.h"

namespace AscendC {

class TPipe;
struct DataCopyParams;
template <TPosition position, uint32_t most_buffers = 4>
class TBufPool;

namespace detail {

/// Counts the buffers since the TPipe began, to tell apart those that one line makes in a loop.
inline uint32_t buffer_count;
/// There is one TPipe at a time, so its state is the core's: the end of each memory's buffers, and
/// the backward flags of those that are free.
inline uint32_t pipe_ends[static_cast<int>(Hardware::MAX)];
inline EventIds pipe_freed;
inline Placement placements[__npusim_most_in_loop + kMostQueueBuffers];

template <HardEvent... events>
__NPUSIM_CALL void AwaitFreed(EventIds& freed) {
  (AwaitAll<events>(freed[events]), ...);
}

/// What a TPipe and a TBufPool share. `end` is where the memory's next buffer starts.
class Allocator {
 protected:
  template <TPosition source, TPosition destination, int32_t depth, auto mask>
  static constexpr Hardware MemoryOf(const TQueBind<source, destination, depth, mask>*) {
    return GetPhyType(TQueBind<source, destination, depth, mask>::kPosition);
  }

  template <TPosition source, TPosition destination, int32_t depth, auto mask>
  static __NPUSIM_CALL void Give(TQueBind<source, destination, depth, mask>& queue,
                                 const char* name, uint32_t count, uint32_t bytes, uint32_t& end,
                                 EventIds& freed) {
    if (count - 1 >= kMostQueueBuffers) {
      __NPUSIM_STOP(
          "operand-range",
          "InitBuffer gives '%s' %u buffers\nhint: give it 1 to 8, since each free buffer "
          "holds one of 8 event ids",
          name, count);
    }
    queue.Start(
        Take<TQueBind<source, destination, depth, mask>::kPosition>(name, count, bytes, end),
        freed);
  }
  template <TPosition position>
  static __NPUSIM_CALL void Give(TBuf<position>& buffer, const char* name, uint32_t bytes,
                                 uint32_t& end) {
    buffer.buffer_ = Take<position>(name, 1, bytes, end).At(position, 0);
  }

  /// A queue whose buffers lie where the kernel says, each at a tuple of address and bytes.
  template <TPosition source, TPosition destination, int32_t depth, auto mask, class... Places>
  static __NPUSIM_CALL void GivePlaced(TQueBind<source, destination, depth, mask>& queue,
                                       const char* name, const Places&... places) {
    constexpr TPosition kPosition = TQueBind<source, destination, depth, mask>::kPosition;
    Placement* const first = placements + buffer_count % __npusim_most_in_loop;
    Placement* next = first;
    ((*next++ = {uint32_t(Std::get<0>(places)), uint32_t(Std::get<1>(places))}), ...);
    queue.Start({name, Buffers::Name<kPosition>(name, sizeof...(places), buffer_count), 0, 0,
                 sizeof...(places), first},
                pipe_freed);
    buffer_count += sizeof...(places);
  }

 public:
  /// Later buffers may then lie where these did.
  static __NPUSIM_CALL void AwaitFreedBuffers(EventIds& freed) {
    using E = HardEvent;
    __npusim_reuse_buffers();
    AwaitFreed<E::V_MTE2, E::MTE3_V, E::MTE3_MTE2, E::MTE1_MTE2, E::MTE1_MTE3, E::M_MTE1, E::M_MTE2,
               E::V_MTE1, E::V_M>(freed);
    if ASCEND_IS_AIC {
      AwaitFreed<E::FIX_MTE1, E::FIX_M>(freed);
    }
  }

 private:
  template <TPosition position>
  static __NPUSIM_CALL Buffers Take(const char* name, uint32_t count, uint32_t bytes,
                                    uint32_t& end) {
    constexpr Hardware kMemory = GetPhyType(position);
    if (buffer_count + count > __npusim_most_in_loop) {
      __NPUSIM_STOP("operand-range",
                    "with '%s' the TPipe has more than its 64 buffers\nhint: carve several tensors "
                    "from one TBuf, or Reset the TPipe between phases",
                    name);
    }
    Buffers buffers{name, 0, end, InBlocks(bytes), count};
    if constexpr (IsOnThisCore(kMemory)) {
      buffers.first = Buffers::Name<position>(name, count, buffer_count);
      // Written out for the usual counts, so that each address is a constant where it can be.
      buffers.Open<position>(0);
      if (count > 1) {
        buffers.Open<position>(1);
      }
      for (uint32_t index = 2; index < count; ++index) {
        buffers.Open<position>(index);
      }
    }
    buffer_count += count;
    end += count * buffers.bytes;
    if constexpr (position == TPosition::TSCM && g_coreType == AIV) {
      // A block's vector cores each get their own, from the top of their cube core's L1.
      end += count * buffers.bytes;
      buffers.address = TOTAL_L1_SIZE - end +
                        __npusim_compute("special.i32 sub_block_id") * count * buffers.bytes;
    }
    return buffers;
  }
};

}  // namespace detail

/// A part of a memory with its own buffers. Two pools may share their bytes.
template <TPosition position, uint32_t most_buffers>
class TBufPool : detail::Allocator {
 public:
  static constexpr TPosition poolPos = position;

  __NPUSIM_CALL TBufPool() {}
  __NPUSIM_CALL ~TBufPool() { AwaitFreedBuffers(freed_); }

  template <class Queue>
  __NPUSIM_CALL bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes,
                                const char* name = __npusim_name(1)) {
    const Counted counted(*this);
    Give(queue, name, count, bytes, end_, freed_);
    return CheckRoom(name);
  }
  template <TPosition at>
  __NPUSIM_CALL bool InitBuffer(TBuf<at>& buffer, uint32_t bytes,
                                const char* name = __npusim_name(1)) {
    const Counted counted(*this);
    Give(buffer, name, bytes, end_);
    return CheckRoom(name);
  }
  template <class Pool>
  __NPUSIM_CALL bool InitBufPool(Pool& pool, uint32_t bytes, const char* name = __npusim_name(1)) {
    end_ = pool.Start(end_, bytes);
    return CheckRoom(name);
  }
  template <class Pool, TPosition at, uint32_t most>
  __NPUSIM_CALL bool InitBufPool(Pool& pool, uint32_t bytes, TBufPool<at, most>& shared) {
    pool.Start(shared.begin_, bytes);
    return true;
  }
  __NPUSIM_CALL void Reset() {
    AwaitFreedBuffers(freed_);
    end_ = begin_;
    count_ = 0;
  }

 private:
  friend class TPipe;
  template <TPosition, uint32_t>
  friend class TBufPool;

  /// A pool's buffers do not count among the TPipe's.
  struct Counted {
    __NPUSIM_CALL explicit Counted(TBufPool& pool) : count(pool.count_) { Swap(); }
    __NPUSIM_CALL ~Counted() { Swap(); }
    __NPUSIM_CALL void Swap() const { count = std::exchange(detail::buffer_count, count); }
    uint32_t& count;
  };

  /// Returns its limit.
  __NPUSIM_CALL uint32_t Start(uint32_t address, uint32_t bytes) {
    begin_ = end_ = address;
    return limit_ = address + detail::InBlocks(bytes);
  }
  __NPUSIM_CALL bool CheckRoom(const char* name) const {
    if (end_ > limit_) {
      __NPUSIM_STOP("memory-overflow",
                    "with '%s' the TBufPool's buffers take %u B, but it has %u\nhint: give "
                    "InitBufPool more, or Reset the pool between phases",
                    name, end_ - begin_, limit_ - begin_);
    }
    return true;
  }

  uint32_t begin_ = 0;
  uint32_t end_ = 0;
  uint32_t limit_ = 0;
  uint32_t count_ = 0;
  detail::EventIds freed_{};
};

/// The members of a pool that a kernel writes itself.
#define EXTERN_IMPL_BUFPOOL(Pool, position, most_buffers)                        \
 public:                                                                         \
  static constexpr AscendC::TPosition poolPos = position;                        \
  __NPUSIM_CALL ~Pool() { Reset(); }                                             \
  __NPUSIM_CALL void Init() { begin_ = __npusim_end = __npusim_count = 0; }      \
  __NPUSIM_CALL void Reset() {                                                   \
    AscendC::detail::Allocator::AwaitFreedBuffers(__npusim_freed);               \
    Init();                                                                      \
  }                                                                              \
  __NPUSIM_CALL uint32_t Start(uint32_t address, uint32_t bytes) {               \
    return (begin_ = __npusim_end = address) + AscendC::detail::InBlocks(bytes); \
  }                                                                              \
  __NPUSIM_CALL AscendC::TBufHandle GetBufHandle(uint8_t index) {                \
    return reinterpret_cast<AscendC::TBufHandle>(__npusim_places + index);       \
  }                                                                              \
  __NPUSIM_CALL void SetCurAddr(uint32_t address) { __npusim_end = address; }    \
  __NPUSIM_CALL uint32_t GetCurAddr() const { return __npusim_end; }             \
  __NPUSIM_CALL void SetCurBufSize(uint8_t count) { __npusim_count = count; }    \
  __NPUSIM_CALL uint8_t GetCurBufSize() const { return __npusim_count; }         \
  uint32_t begin_ = 0, __npusim_end = 0, __npusim_count = 0;                     \
  AscendC::detail::EventIds __npusim_freed{};                                    \
  AscendC::detail::Placement __npusim_places[most_buffers];

class TPipe : detail::Allocator {
 public:
  __NPUSIM_CALL TPipe() { Init(); }
  __NPUSIM_CALL ~TPipe() {
    if (is_live_) {
      Destroy();
    }
  }

  __NPUSIM_CALL void Init() {
    is_live_ = true;
    Restart();
    if ASCEND_IS_AIC {
      // For the matrix library.
      for (int id = 0; id < 3; ++id) {
        detail::pipe_freed[HardEvent::M_MTE1] |= 1U << detail::Signal<HardEvent::M_MTE1>();
      }
    }
  }
  __NPUSIM_CALL void Reset() {
    AwaitFreedBuffers(detail::pipe_freed);
    Init();
  }
  __NPUSIM_CALL void DestroyWithoutPipeAll() {
    is_live_ = false;
    AwaitFreedBuffers(detail::pipe_freed);
  }
  __NPUSIM_CALL void Destroy() {
    DestroyWithoutPipeAll();
    PipeBarrier<PIPE_ALL>();
  }

  template <class Queue>
  __NPUSIM_CALL bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes,
                                const char* name = __npusim_name(1)) {
    Give(queue, name, count, bytes, EndOf(MemoryOf(&queue)), detail::pipe_freed);
    return true;
  }
  template <TPosition position>
  __NPUSIM_CALL bool InitBuffer(TBuf<position>& buffer, uint32_t bytes,
                                const char* name = __npusim_name(1)) {
    Give(buffer, name, bytes, EndOf(GetPhyType(position)));
    return true;
  }
  template <class Queue, class Address, class Bytes, class... Places>
  __NPUSIM_CALL bool InitBuffer(Queue& queue, const Std::tuple<Address, Bytes>& first,
                                const Places&... others) {
    GivePlaced(queue, "queue", first, others...);
    return true;
  }
  /// A TBuf has one buffer, whatever the count.
  template <TPosition position>
  __NPUSIM_CALL bool InitBuffer(TBuf<position>& buffer, uint8_t, uint32_t bytes,
                                const char* name = __npusim_name(1)) {
    return InitBuffer(buffer, bytes, name);
  }
  template <class Pool>
  __NPUSIM_CALL bool InitBufPool(Pool& pool, uint32_t bytes) {
    uint32_t& end = EndOf(GetPhyType(Pool::poolPos));
    end = pool.Start(end, bytes);
    return true;
  }
  template <class Pool, class Shared>
  __NPUSIM_CALL bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared) {
    pool.Start(shared.begin_, bytes);
    return true;
  }

  template <HardEvent event>
  __NPUSIM_CALL TEventID AllocEventID() {
    return detail::TakeId<event>();
  }
  template <HardEvent event>
  __NPUSIM_CALL void ReleaseEventID(TEventID id) {
    detail::taken_ids[event] &= ~(1U << id);
  }
  /// The lowest unused id, which stays unused.
  __NPUSIM_CALL TEventID FetchEventID(HardEvent event) { return detail::LowestFreeId(event); }
  template <HardEvent event>
  __NPUSIM_CALL TEventID FetchEventID() {
    return FetchEventID(event);
  }

  template <TPosition position>
  __NPUSIM_CALL TBuffAddr GetAbsAddr(int32_t address, int32_t bytes) const {
    return detail::View(detail::NameOf(GetPhyType(position)), position, address, bytes);
  }
  template <TPosition position, class T>
  __NPUSIM_CALL LocalTensor<T> GetAbsAddr(int32_t address, int32_t count) const {
    return LocalTensor<T>(GetAbsAddr<position>(address, detail::BytesOf<T>(count)));
  }

  // In calls/spill.h.
  template <class T>
  void InitSpmBuffer(const GlobalTensor<T>& workspace, int32_t bytes);
  template <class Bytes>
  void InitSpmBuffer(Bytes bytes);
  template <class T>
  void WriteSpmBuffer(const LocalTensor<T>& tensor, const DataCopyParams& params,
                      int32_t offset = 0);
  template <class T>
  void ReadSpmBuffer(const LocalTensor<T>& tensor, const DataCopyParams& params,
                     int32_t offset = 0);
  template <class T>
  void WriteSpmBuffer(const LocalTensor<T>& tensor, int32_t count, int32_t offset = 0);
  template <class T>
  void ReadSpmBuffer(const LocalTensor<T>& tensor, int32_t count, int32_t offset = 0);

 private:
  static __NPUSIM_CALL uint32_t& EndOf(Hardware memory) {
    return detail::pipe_ends[static_cast<int>(memory)];
  }
  static __NPUSIM_CALL void Restart() {
    InitSocState();
    detail::taken_ids = detail::pipe_freed = {};
    detail::buffer_count = 0;
    __builtin_memset(detail::pipe_ends, 0, sizeof detail::pipe_ends);
  }

  static inline bool is_live_ = false;
};

/// The UB that no buffer has taken, as scratch.
template <class T, TPosition position>
__NPUSIM_CALL bool PopStackBuffer(LocalTensor<T>& tensor) {
  static_assert(GetPhyType(position) == Hardware::UB, "the stack buffer lies in UB");
  // A split chip keeps a message's room at the top.
  constexpr uint32_t kEnd = TOTAL_UB_SIZE - (g_coreType == MIX ? 0 : 64);
  const uint32_t address = detail::pipe_ends[static_cast<int>(Hardware::UB)];
  tensor.SetAddr(
      detail::View("stack_buffer", position, address, address < kEnd ? kEnd - address : 0));
  return true;
}

namespace detail {

/// Stands for the current TPipe, which has no members of its own.
inline char current_pipe;

}  // namespace detail
}  // namespace AscendC

__NPUSIM_CALL AscendC::TPipe* GetTPipePtr() {
  return reinterpret_cast<AscendC::TPipe*>(&AscendC::detail::current_pipe);
}

namespace AscendC {
using ::GetTPipePtr;
}
