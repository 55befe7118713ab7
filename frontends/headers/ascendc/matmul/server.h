#pragma once

// REGIST_MATMUL_OBJ. In a mixed kernel the cube core never gets past it: it serves its vector cores
// until they have ended.

#include "object.h"

namespace AscendC::detail {

template <class T>
constexpr bool kIsMatmul = std::is_base_of_v<MatmulTag, T>;

/// Each object may be followed by its tiling.
template <uint8_t number>
__NPUSIM_CALL void InitObjects() {}
template <uint8_t number, class Object>
__NPUSIM_CALL void InitObjects(Object& object) {
  object.Register(number);
}
template <uint8_t number, class Object, class Next, class... Rest>
__NPUSIM_CALL void InitObjects(Object& object, Next&& next, Rest&&... rest) {
  object.Register(number);
  if constexpr (kIsMatmul<std::decay_t<Next>>) {
    InitObjects<number + 1>(next, rest...);
  } else {
    object.Init(next);
    InitObjects<number + 1>(rest...);
  }
}

template <class T>
constexpr bool IsServed() {
  if constexpr (kIsMatmul<T>) {
    return T::kIsServed;
  }
  return false;
}

template <class... Arguments>
class Server {
 public:
  static __NPUSIM_CALL void Run() {
    // The client whose sums are in L0C is served alone.
    int32_t holder = -1;
    uint32_t ended = 0;
    for (Server server;;) {
      const uint32_t client =
          holder < 0 ? __npusim_read("take_signal", Mailbox::Requests(), 2) : Await(holder);
      const Job job = server.Read(client);
      holder = job.action == Action::compute ? client : -1;
      if (job.action == Action::quit && ++ended == job.clients) {
        return;
      }
      if (job.action == Action::copy || job.action == Action::nd2nz) {
        CopyToL1(job);
        __npusim("post_signal mte2", 1, Mailbox::Replies(client));
      } else if (job.action == Action::release) {
        Reply(client);
      } else if (job.action != Action::quit) {
        uint8_t number = 0;
        (server.template Serve<Arguments>(number, job, client), ...);
      }
    }
  }

 private:
  static __NPUSIM_CALL uint32_t Await(uint32_t client) {
    __npusim_read("take_signal", Mailbox::Requests() + client, 1);
    return client;
  }
  static __NPUSIM_CALL void Reply(uint32_t client) {
    __npusim("post_signal fix", 1, Mailbox::Replies(client));
  }
  __NPUSIM_CALL Job Read(uint32_t client) {
    return Mailbox::Read(client, client == 0 ? first_++ : second_++);
  }

  template <class Object>
  __NPUSIM_CALL void Serve(uint8_t& number, const Job& job, uint32_t client) {
    if constexpr (kIsMatmul<Object>) {
      if (number++ != job.object) {
        return;
      }
      const bool isShared = Object::kIsShared && job.clients == 2;
      if (isShared) {
        Read(Await(1 - client));
      }
      Object::Cube::Reserve(job);
      Object::Cube::Run(job, OwnerOf(job, 2 * job.object + client), {}, [=] { Reply(client); });
      if (!job.reportsTiles) {
        Reply(client);
      }
      if (isShared) {
        Reply(1 - client);
      }
    }
  }

  /// The messages that each client has sent.
  uint32_t first_ = 0, second_ = 0;
};

/// Lives as long as the objects may be used.
template <class... Arguments>
struct MatmulServer {
  static constexpr bool kIsServed = (IsServed<std::decay_t<Arguments>>() || ...);

  __NPUSIM_CALL explicit MatmulServer(Arguments... arguments) {
    if (kIsServed && get_block_idx() >= Mailbox::kMostBlocks) {
      __NPUSIM_STOP(
          "out-of-bounds",
          "the library's workspace holds the Matmul messages of only %d blocks\nhint: "
          "launch no more blocks than the chip has cores, and let each loop over its share",
          Mailbox::kMostBlocks);
    }
    if constexpr (kIsServed && g_coreType == AIC) {
      Server<std::decay_t<Arguments>...>::Run();
    } else {
      InitObjects<0>(arguments...);
    }
  }
  __NPUSIM_CALL ~MatmulServer() {
    if constexpr (kIsServed && g_coreType == AIV) {
      Job job;
      job.action = Action::quit;
      mailbox.Await(mailbox.Send(job, 0));
    }
  }
};
template <class... Arguments>
MatmulServer(Arguments&&...) -> MatmulServer<Arguments...>;

}  // namespace AscendC::detail

// The library's workspace is a tensor of its own, and there is one TPipe at a time.
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                       \
  const AscendC::detail::MatmulServer __npusim_server(__VA_ARGS__);                   \
  if constexpr (decltype(__npusim_server)::kIsServed && g_coreType == AscendC::AIC) { \
    return;                                                                           \
  }
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
