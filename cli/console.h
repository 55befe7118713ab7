#pragma once

// The process's signals and standard streams. print_text() and check_interrupt() are in command.h.

#include <csignal>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace npusim::cli {

/// While it lives, Ctrl-C sets the flag that check_interrupt() reads (a second one kills), and a
/// closed pipe or a file past its size limit is an error that the writer can report.
class SignalScope {
 public:
  SignalScope();
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;
  ~SignalScope();

 private:
  struct sigaction interrupt_{};
  struct sigaction closed_pipe_{};
  struct sigaction file_size_{};
};

/// To standard error, as it is.
void print_diagnostics(std::string_view text);
/// To standard error, after "npusim: error: " or "npusim: warning: ".
void log_error(std::string_view message);
void log_warning(std::string_view message);

/// Replaces this process with `python -m npusim ARGUMENTS`. Throws InputError if it cannot.
[[noreturn]] void hand_over_to_python(const std::vector<std::string>& arguments);

/// Of standard output; 100 if that is no terminal.
int terminal_columns();

/// On standard error, if that is a terminal. It erases itself.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(size_t finished, size_t total);

 private:
  bool shown_ = false;
};

}  // namespace npusim::cli
