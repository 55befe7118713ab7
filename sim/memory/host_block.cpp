#include "sim/memory/host_block.h"

#include <algorithm>
#include <vector>

namespace npusim {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kLargestKeptBytes = size_t{16} << 20;
constexpr size_t kMostKept = 3;

using Spare = std::pair<size_t, std::unique_ptr<std::byte[]>>;
thread_local std::vector<Spare> spares;

}  // namespace

HostBlock::HostBlock(size_t bytes) : size_(bytes) {
  if (const auto spare = std::ranges::find(spares, bytes, &Spare::first); spare != spares.end()) {
    storage_ = std::move(spare->second);
    spares.erase(spare);
  } else {
    storage_ = std::make_unique_for_overwrite<std::byte[]>(bytes + kCacheLine);
  }
}

HostBlock::~HostBlock() {
  if (storage_ && size_ <= kLargestKeptBytes) {
    spares.emplace(spares.begin(), size_, std::move(storage_));
    spares.resize(std::min(spares.size(), kMostKept));
  }
}

std::span<std::byte> HostBlock::bytes() const {
  void* start = storage_.get();
  size_t space = size_ + kCacheLine;
  return {static_cast<std::byte*>(std::align(kCacheLine, size_, start, space)), size_};
}

}  // namespace npusim
