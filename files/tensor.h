#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "isa/tensor_type.h"

namespace npusim::inline files {

constexpr int64_t kMostTensorBytes = int64_t{1} << 40;
constexpr size_t kMostRank = 32;

/// Dense elements in row-major order and host byte order. Copies share the bytes.
class Tensor {
 public:
  /// No elements.
  Tensor() = default;
  /// Zeros, with every page already touched. Throws InputError if the host cannot hold them.
  Tensor(DType type, Shape shape);
  /// Wraps memory that stays valid while `owner` lives, or by the caller's care if that is null.
  Tensor(DType type, Shape shape, void* data, const std::shared_ptr<void>& owner);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] TensorType form() const { return {type_, shape_}; }
  [[nodiscard]] int64_t elements() const { return static_cast<int64_t>(size_) / size_of(type_); }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_.get(), size_}; }
  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(data_.get()), size_ / sizeof(T)};
  }
  /// An element as register bits: see to_register().
  [[nodiscard]] uint64_t bits_at(int64_t index) const;

  [[nodiscard]] Tensor clone() const;
  /// Itself, or a clone if its elements do not lie at multiples of their size.
  [[nodiscard]] Tensor aligned() const;
  /// Shares the bytes. Throws InputError unless the element counts agree.
  [[nodiscard]] Tensor reshaped(Shape shape) const;
  /// Shares the bytes from `offset` on, as another type.
  [[nodiscard]] Tensor view(DType type, Shape shape, size_t offset = 0) const;

 private:
  DType type_ = DType::u8;
  Shape shape_{0};
  std::shared_ptr<std::byte> data_{};
  size_t size_ = 0;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// Throws InputError past kMostTensorBytes or kMostRank.
int64_t tensor_bytes(DType type, const Shape& shape);

/// The same bytes on every host for one seed and name. Integers take their whole range. Floats have
/// either sign and a magnitude from 1/8 up to 2, so that sums round but do not overflow.
Tensor random_tensor(DType type, const Shape& shape, uint64_t seed, std::string_view name);

}  // namespace npusim::inline files
