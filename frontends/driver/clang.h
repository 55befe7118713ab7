#pragma once

// Turns source files into LLVM bitcode with clang, against the dialect headers.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "frontends/dialect.h"

namespace npusim::frontends {

class Clang {
 public:
  /// `options` are the user's -I and -D. Throws InputError if clang is not installed.
  Clang(std::string_view compiler, const Dialect& dialect, const std::vector<std::string>& options);
  ~Clang();
  Clang(const Clang&) = delete;
  Clang& operator=(const Clang&) = delete;

  /// One text that has all that the source includes, with its macros intact. The source starts with
  /// the dialect's prelude and then `headers`.
  std::string gather(const std::string& source, const std::vector<std::string>& headers);
  /// Each returns the path of a bitcode file that lasts until the next call. If clang
  /// fails they throw InputError with its messages.
  std::string compile(const std::string& source);
  std::string compile_gathered(std::string text, bool needs_host_code);
  /// The parts of the C library that kernels may call.
  std::string compile_runtime();

  /// Every file that clang has opened so far.
  std::set<std::string> files_read{};
  std::vector<std::string> warnings{};

 private:
  /// Returns whether it succeeded, and leaves what it said in `messages_`.
  bool run(std::vector<std::string> arguments);
  bool to_bitcode(std::vector<std::string> arguments);
  /// Makes an empty file for each of the vendor's headers that is missing, or with `any_name` for
  /// every one. Returns whether there were any.
  bool add_missing_headers(const std::vector<std::string>& arguments, bool any_name);
  [[nodiscard]] std::vector<std::string> options_for(const std::string& source);
  std::string bitcode_or_throw(bool succeeded);

  const Dialect& dialect_;
  std::vector<std::string> options_{};
  std::set<std::string> given_macros_{};
  std::string program_{};
  /// Temporary; it holds clang's output, and a file by each vendor's name that includes ours.
  std::filesystem::path folder_{};
  std::string messages_{};
};

}  // namespace npusim::frontends
