#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "isa/errors.h"

namespace npusim::inline files {

/// Owns a file descriptor; a negative one is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) {
      close(number_);
    }
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Such as "a.npy: cannot read: No such file or directory".
[[noreturn]] inline void fail_on_file(const std::string& path, const char* verb, int code = errno) {
  throw InputError(path + ": cannot " + verb + ": " + std::generic_category().message(code));
}

}  // namespace npusim::inline files
