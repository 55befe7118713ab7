// Linked into host code: when it crashes or runs out of time, prints the signal and the stack for
// sources/host/crash.cpp to read.

#include <execinfo.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

const char* missing_symbol = "";

void Report(int signal) {
  constexpr int kMostFrames = 64;
  void* frames[kMostFrames];
  const int count = backtrace(frames, kMostFrames);
  dprintf(STDERR_FILENO, "\nnpusim-crash %d", signal);
  // The first two are this function and the kernel's way back. The rest, but for the one at fault,
  // are return addresses, which may lie on the next line.
  for (int at = 2; at < count; ++at) {
    dprintf(STDERR_FILENO, " %p", static_cast<char*>(frames[at]) - (at > 2 ? 1 : 0));
  }
  dprintf(STDERR_FILENO, " :%s", missing_symbol);
  _exit(128 + signal);
}

__attribute__((constructor(101))) void Watch() {
  static char stack[1 << 16];
  const stack_t spare{stack, 0, sizeof(stack)};
  sigaltstack(&spare, nullptr);
  // The first call loads a library, which a handler must not.
  void* frame = nullptr;
  backtrace(&frame, 1);
  struct sigaction action{};
  action.sa_handler = Report;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGALRM}) {
    sigaction(signal, &action, nullptr);
  }
  if (const char* seconds = std::getenv("NPUSIM_HOST_SECONDS")) {
    alarm(std::atoi(seconds));
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    // A loop without end may also print or allocate without end.
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit printed{16 << 20, 16 << 20};
    const rlimit allocated{4UL << 30, 4UL << 30};
    setrlimit(RLIMIT_FSIZE, &printed);
    setrlimit(RLIMIT_DATA, &allocated);
  }
}

}  // namespace

/// Called in place of each function that no file defines.
extern "C" void npusim_undefined(const char* symbol) {
  missing_symbol = symbol;
  std::abort();
}
