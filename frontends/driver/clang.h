#pragma once

// Turns source files into LLVM bitcode with clang, against the dialect headers.

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/dialect.h"

namespace npusim::frontends {

/// Where the dialects' headers are.
const std::filesystem::path& header_folder();

class Clang {
 public:
  /// `options` are the user's -I and -D. Throws InputError if clang is not installed.
  Clang(const Dialect& dialect, std::vector<std::string> options);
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

  const Dialect& dialect_;
  std::vector<std::string> options_;
  std::string program_{};
  /// Temporary; it holds clang's output, and a file by each vendor's name that includes ours.
  std::filesystem::path folder_{};
};

/// clang has already said why.
struct CompileFailed {};

}  // namespace npusim::frontends
