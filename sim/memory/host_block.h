#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace npusim {

/// Uninitialised host memory, aligned to a cache line. Each thread keeps the last few small blocks
/// that it freed, so that the next core or run finds its memory mapped and in the host's caches.
class HostBlock {
 public:
  HostBlock() = default;
  explicit HostBlock(size_t bytes);
  HostBlock(HostBlock&&) = default;
  HostBlock& operator=(HostBlock&&) = default;
  ~HostBlock();

  [[nodiscard]] std::span<std::byte> bytes() const;

 private:
  std::unique_ptr<std::byte[]> storage_;
  size_t size_ = 0;
};

}  // namespace npusim
