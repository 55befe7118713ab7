#include "files/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "files/descriptor.h"
#include "files/paging.h"

namespace npusim::inline files {
namespace {

/// Below this, reading is quicker than mapping.
constexpr int64_t kLeastMappedBytes = int64_t{1} << 18;
/// An endless device or pipe is refused here rather than filling the memory.
constexpr int64_t kMostStreamedBytes = int64_t{1} << 31;

Tensor map_file(const Descriptor& file, int64_t size, const std::string& path) {
  void* base =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  if (base == MAP_FAILED) {
    fail_on_file(path, "read");
  }
  const std::shared_ptr<void> mapping(base, [size](void* start) { munmap(start, size); });
  return {DType::u8, {size}, base, mapping};
}

Tensor read_stream(const Descriptor& file, int64_t expected_size, const std::string& path) {
  constexpr int64_t kFirstGuess = 4096;
  Tensor buffer(DType::u8, {std::max(expected_size + 1, kFirstGuess)});
  int64_t size = 0;
  while (true) {
    const ssize_t count = read(file.get(), buffer.bytes().data() + size, buffer.elements() - size);
    if (count == 0) {
      return buffer.view(DType::u8, {size});
    }
    if (count < 0) {
      fail_on_file(path, "read");
    }
    size += count;
    if (size >= kMostStreamedBytes) {
      throw InputError(fmt::format("{}: a pipe or device may give at most {} GiB; use a file", path,
                                   kMostStreamedBytes >> 30));
    }
    if (size == buffer.elements()) {
      const Tensor larger(DType::u8, {2 * size});
      std::ranges::copy(buffer.bytes(), larger.bytes().begin());
      buffer = larger;
    }
  }
}

}  // namespace

Tensor read_bytes(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0) {
    fail_on_file(path, "read");
  }
  if (status.st_size > kMostTensorBytes) {
    fail_on_file(path, "read", EFBIG);
  }
  return S_ISREG(status.st_mode) && status.st_size >= kLeastMappedBytes
             ? map_file(file, status.st_size, path)
             : read_stream(file, status.st_size, path);
}

void load_pages(const Tensor& tensor) {
  const auto start = reinterpret_cast<uintptr_t>(tensor.bytes().data());
  const uintptr_t into_page = start % sysconf(_SC_PAGESIZE);
  madvise(reinterpret_cast<void*>(start - into_page), tensor.bytes().size() + into_page,
          MADV_POPULATE_READ);
}

std::string read_text(const std::string& path) { return std::string(as_text(read_bytes(path))); }

void require_modest_size(const std::string& path) {
  constexpr int64_t kMostBytes = int64_t{64} << 20;
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && status.st_size > kMostBytes) {
    throw InputError(
        fmt::format("{}: the file is past the limit of {} MiB", path, kMostBytes >> 20));
  }
}

}  // namespace npusim::inline files
