#include "files/tensor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "files/paging.h"
#include "isa/errors.h"
#include "isa/literals.h"

namespace npusim::inline files {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};

std::shared_ptr<std::byte> allocate_small(size_t size) {
  auto* bytes = static_cast<std::byte*>(::operator new(size, kCacheLine));
  std::memset(bytes, 0, size);
  return {bytes, [](std::byte* block) { ::operator delete(block, kCacheLine); }};
}

/// Null if the host lacks the memory.
std::shared_ptr<std::byte> allocate_huge(size_t size) {
  // Touching more than there is would get the process killed rather than refused.
  if (size / sysconf(_SC_PAGESIZE) > static_cast<size_t>(sysconf(_SC_PHYS_PAGES))) {
    return nullptr;
  }
  const size_t mapped = size + kHugePage;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) {
    return nullptr;
  }
  void* start = base;
  size_t room = mapped;
  std::align(kHugePage, size, start, room);
  std::shared_ptr<std::byte> bytes(static_cast<std::byte*>(start),
                                   [=](std::byte*) { munmap(base, mapped); });
  madvise(start, size, MADV_HUGEPAGE);
  return madvise(start, size, MADV_POPULATE_WRITE) != 0 && errno == ENOMEM ? nullptr : bytes;
}

}  // namespace

int64_t tensor_bytes(DType type, const Shape& shape) {
  if (shape.size() > kMostRank) {
    throw InputError(fmt::format("a tensor has at most {} axes, not {}", kMostRank, shape.size()));
  }
  const int64_t bytes = element_count(shape) * size_of(type);
  if (bytes > kMostTensorBytes) {
    throw InputError(fmt::format("a {} tensor of shape {} is past the limit of {} GiB",
                                 name_of(type), format_shape(shape), kMostTensorBytes >> 30));
  }
  return bytes;
}

Tensor::Tensor(DType type, Shape shape) : Tensor(type, std::move(shape), nullptr, nullptr) {
  data_ = size_ < kHugePage ? allocate_small(size_) : allocate_huge(size_);
  if (!data_) {
    throw InputError(fmt::format("not enough memory for a {} tensor of shape {} ({} MiB)",
                                 name_of(type), format_shape(shape_), size_ >> 20));
  }
}

Tensor::Tensor(DType type, Shape shape, void* data, const std::shared_ptr<void>& owner)
    : type_(type),
      shape_(std::move(shape)),
      data_(owner, static_cast<std::byte*>(data)),
      size_(tensor_bytes(type_, shape_)) {}

uint64_t Tensor::bits_at(int64_t index) const {
  return load_bits(type_, data_.get() + index * size_of(type_));
}

Tensor Tensor::clone() const {
  Tensor copy(type_, shape_);
  std::ranges::copy(bytes(), copy.data_.get());
  return copy;
}

Tensor Tensor::aligned() const {
  return reinterpret_cast<uintptr_t>(data_.get()) % size_of(type_) == 0 ? *this : clone();
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != elements()) {
    throw InputError(fmt::format("shape {} has {} elements, but the data has {}",
                                 format_shape(shape), element_count(shape), elements()));
  }
  return view(type_, std::move(shape));
}

Tensor Tensor::view(DType type, Shape shape, size_t offset) const {
  if (offset > size_ || static_cast<size_t>(tensor_bytes(type, shape)) > size_ - offset) {
    throw std::out_of_range("a view reaches past its tensor");
  }
  return {type, std::move(shape), data_.get() + offset, data_};
}

}  // namespace npusim::inline files
