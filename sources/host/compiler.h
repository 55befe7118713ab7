#pragma once

// Builds host code into a program, against frontends/headers/host/ in place of the vendor's
// headers.

#include <string>
#include <vector>

#include "sources/process.h"

namespace npusim::sources::host {

struct Source {
  /// A file that exists only for the build. It lies in a folder on the include path.
  struct Generated {
    std::string name{};
    std::string text{};
  };

  /// C++17, whatever their extension. A generated file may be named here too, and is LLVM bitcode
  /// if it ends in .bc.
  std::vector<std::string> files{};
  std::vector<Generated> generated{};
  /// For clang, such as -I and -D.
  std::vector<std::string> options{};
  /// Our own files, by their path in frontends/headers/. They compile without `options`, and so
  /// only once for all programs.
  std::vector<std::string> runtime{};
  /// The header there that every file starts with. It is precompiled.
  std::string prelude = "host/prelude.h";
  std::vector<std::string> link_options{};
  /// As the libraries of an operator are: a name may be defined twice, and one that is defined
  /// nowhere fails only when it is called. It needs kCrashReporter.
  bool links_loosely = false;
  /// Whether each variable of `files` starts with a call of npusim_unset(address, bytes).
  bool exposes_unset = false;
};

struct Executable {
  /// Start it by its path().
  MemoryFile file;
  std::vector<std::string> files_read{};
};

/// Reuses the program, or else each file's object, while nothing that they read has changed. Throws
/// InputError with clang's own messages.
Executable build(const Source& source);

}  // namespace npusim::sources::host
