#pragma once

// Turns source files into LLVM bitcode with clang, against the dialect headers.

#include <filesystem>
#include <string>
#include <vector>

namespace npusim::frontends {

class Clang {
 public:
  /// `options` are the user's -I and -D. Throws InputError if clang is not installed.
  Clang(bool is_bang, std::vector<std::string> options);
  ~Clang();
  Clang(const Clang&) = delete;
  Clang& operator=(const Clang&) = delete;

  /// Each returns the path of a bitcode file that lasts until the next call. clang's messages go to
  /// standard error, and if it fails they throw CompileFailed.
  /// `instance` names a template's instance that the file must then hold; it may be empty.
  std::string compile(const std::string& source, const std::string& instance);
  /// The parts of the C library that kernels may call.
  std::string compile_runtime();

 private:
  void run(std::vector<std::string> arguments) const;
  std::string to_bitcode(std::vector<std::string> arguments) const;

  bool is_bang_;
  std::vector<std::string> options_;
  std::string program_{};
  /// Temporary; it holds the headers and clang's output.
  std::filesystem::path folder_{};
};

/// clang has already said why.
struct CompileFailed {};

}  // namespace npusim::frontends
