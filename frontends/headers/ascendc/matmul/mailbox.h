#pragma once

// How a vector core has its cube core run jobs: through a ring of messages in the library's
// workspace, with a signal each way. The rest of its part of the workspace stages tensors from UB.

#include "factors.h"

namespace AscendC::detail {

class Mailbox {
 public:
  static constexpr uint32_t kMessages = 16;
  static constexpr uint32_t kMessageBytes = 192;
  static constexpr uint32_t kBytes = 320 * 1024;
  /// The vendor's library has room for 50 vector cores (`MAX_AIV_NUM`).
  static constexpr int32_t kMostBlocks = 25;

  /// Of one of this block's vector cores.
  static __NPUSIM_CALL uint8_t* Of(uint32_t client) {
    return GetSysWorkSpacePtr() + (2 * get_block_idx() + client) * kBytes;
  }
  static __NPUSIM_CALL uint8_t* Requests() { return Of(0); }
  static __NPUSIM_CALL uint8_t* Replies(uint32_t client) { return Of(client) + 2; }

  /// Returns the number of replies after which it is done.
  __NPUSIM_CALL uint32_t Send(Job job, uint32_t replies = 1) {
    if (unanswered_ == kMessages) {
      AwaitAll();
    }
    job.clients = GetSubBlockNum();
    uint8_t* const message = Message(GetSubBlockIdx(), sent_++);
    Copy(reinterpret_cast<uint64_t*>(message), __builtin_bit_cast(Words, job).of, Each());
    Flush(message);
    // Behind the core's earlier stores, which the job may read.
    __npusim("post_signal mte3", 1, Requests() + GetSubBlockIdx());
    ++unanswered_;
    return expected_ += replies;
  }
  __NPUSIM_CALL void Await(uint32_t replies) {
    for (; static_cast<int32_t>(replies - received_) > 0; ++received_) {
      __npusim_read("take_signal", Replies(GetSubBlockIdx()), 1);
    }
    unanswered_ = received_ == expected_ ? 0 : unanswered_;
  }
  __NPUSIM_CALL void AwaitAll() { Await(expected_); }

  /// A place in the workspace, which grows as needed.
  struct Room {
    uint32_t offset = 0;
    uint32_t bytes = 0;
  };
  __NPUSIM_CALL uint8_t* Take(Room& room, uint32_t bytes) {
    if (bytes > room.bytes) {
      room = {staged_, AlignUp(bytes, 512)};
      staged_ += room.bytes;
    }
    constexpr uint32_t kStart = 4096;
    if (kStart + staged_ > kBytes) {
      __NPUSIM_STOP("limit",
                    "npusim passes at most 316 KiB of UB between a vector core and Matmul");
    }
    return Of(GetSubBlockIdx()) + kStart + room.offset;
  }
  /// Copies bytes of UB there, once no job can be reading the last.
  __NPUSIM_CALL uint8_t* Stage(Room& room, const void* from, Bursts bytes) {
    uint8_t* const to = Take(room, bytes.count * (bytes.length + bytes.dstGap));
    AwaitAll();
    detail::Await<HardEvent::V_MTE3>();
    PipeBarrier<PIPE_MTE3>();
    StoreBytes(to, static_cast<const uint8_t*>(from), bytes);
    return to;
  }

  /// On the cube core: the job with this number, whose signal has been taken.
  static __NPUSIM_CALL Job Read(uint32_t client, uint32_t number) {
    const uint8_t* const message = Message(client, number);
    Flush(message);
    Words words;
    Copy(words.of, reinterpret_cast<const uint64_t*>(message), Each());
    return __builtin_bit_cast(Job, words);
  }

  /// For the copies into L1.
  Room room;

 private:
  struct Words {
    uint64_t of[sizeof(Job) / 8];
  };
  using Each = std::make_index_sequence<sizeof(Job) / 8>;

  template <size_t... index>
  static __NPUSIM_CALL void Copy(uint64_t* to, const uint64_t* from,
                                 std::index_sequence<index...>) {
    ((to[index] = from[index]), ...);
  }
  static __NPUSIM_CALL uint8_t* Message(uint32_t client, uint32_t number) {
    return Of(client) + 64 + number % kMessages * kMessageBytes;
  }
  static __NPUSIM_CALL void Flush(const uint8_t* message) {
    dcci(message, SINGLE_CACHE_LINE);
    dcci(message + 64, SINGLE_CACHE_LINE);
    dcci(message + 128, SINGLE_CACHE_LINE);
  }

  uint32_t sent_ = 0, unanswered_ = 0, expected_ = 0, received_ = 0, staged_ = 0;
};
inline Mailbox mailbox;

/// A vector core's copies into a TSCM queue, which its cube core makes for it.
template <class T>
struct L1Copies<T, std::enable_if_t<g_coreType == AIV && sizeof(T) != 0>> {
  static constexpr bool kAreServed = true;

  static __NPUSIM_CALL const T* Staged(const T* from, Bursts bytes) {
    return reinterpret_cast<T*>(mailbox.Stage(mailbox.room, from, bytes));
  }
  static __NPUSIM_CALL void Send(uint32_t to, const T* from, Bursts bursts) {
    Job job;
    job.action = Action::copy;
    job.a = {reinterpret_cast<uint64_t>(from), uint32_t(bursts.srcGap)};
    job.c = {to, uint32_t(bursts.dstGap)};
    job.m = bursts.count;
    job.n = bursts.length;
    mailbox.Send(job);
  }
  static __NPUSIM_CALL void Send(uint32_t to, const T* from, const Nd2NzParams& p) {
    constexpr uint32_t kSize = sizeof(T);
    Job job;
    job.action = Action::nd2nz;
    job.a = {reinterpret_cast<uint64_t>(from), p.srcDValue * kSize, p.srcNdMatrixStride * kSize};
    job.c = {to, p.dstNzC0Stride, p.dstNzMatrixStride * kSize};
    job.m = p.nValue;
    job.n = p.dValue * kSize;
    job.k = p.dstNzNStride;
    job.batch = p.ndNum;
    mailbox.Send(job);
  }
};

/// The cube core's side of those.
__NPUSIM_CALL void CopyToL1(const Job& job) {
  Order<HardEvent::MTE1_MTE2>();
  PipeBarrier<PIPE_MTE2>();
  for (uint32_t index = 0; index < job.batch; ++index) {
    uint8_t* const to = At<uint8_t>(Hardware::L1, job.c.address + index * job.c.step);
    const auto* from = reinterpret_cast<const uint8_t*>(job.a.address + index * job.a.step);
    if (job.action == Action::copy) {
      CopyBlocks(to, from, {job.m, job.n, job.a.pitch, job.c.pitch});
    } else {
      LoadAsNz(to, from, Nd2NzParams(1, job.m, job.n, 0, job.a.pitch, job.c.pitch, job.k, 0));
    }
  }
  Order<HardEvent::MTE2_MTE1>();
}

}  // namespace AscendC::detail
