#include "cli/console.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/command.h"
#include "isa/errors.h"

namespace npusim::cli {
namespace {

std::atomic<bool> interrupted = false;

void handle(int signal, void (*handler)(int), int flags, struct sigaction& earlier) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, &earlier);
}

void log(std::string_view level, fmt::terminal_color colour, std::string_view message) {
  const auto style = isatty(STDERR_FILENO) != 0 ? fg(colour) : fmt::text_style{};
  print_diagnostics(fmt::format("npusim: {}: {}\n", fmt::styled(level, style), message));
}

}  // namespace

SignalScope::SignalScope() {
  interrupted = false;
  handle(SIGINT, [](int) { interrupted = true; }, static_cast<int>(SA_RESETHAND), interrupt_);
  handle(SIGPIPE, SIG_IGN, 0, closed_pipe_);
  handle(SIGXFSZ, SIG_IGN, 0, file_size_);
}

SignalScope::~SignalScope() {
  sigaction(SIGINT, &interrupt_, nullptr);
  sigaction(SIGPIPE, &closed_pipe_, nullptr);
  sigaction(SIGXFSZ, &file_size_, nullptr);
}

void check_interrupt() {
  if (interrupted) {
    throw Interrupted();
  }
}

void print_text(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_diagnostics(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void log_error(std::string_view message) { log("error", fmt::terminal_color::red, message); }
void log_warning(std::string_view message) { log("warning", fmt::terminal_color::yellow, message); }

int terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

void ProgressBar::show(size_t finished, size_t total) {
  constexpr size_t kWidth = 40;
  if (isatty(STDERR_FILENO) != 0) {
    shown_ = true;
    print_diagnostics(fmt::format("\r[{:<{}}] {}/{}", std::string(finished * kWidth / total, '#'),
                                  kWidth, finished, total));
  }
}

ProgressBar::~ProgressBar() {
  if (shown_) {
    print_diagnostics("\r\x1b[K");
  }
}

}  // namespace npusim::cli
