#pragma once

// The steps that the matrix rows share in resolving their operands.

#include <algorithm>
#include <any>
#include <initializer_list>
#include <string_view>

#include "sim/ops/family.h"
#include "sim/timing/arithmetic.h"
#include "sim/view/pieces.h"

namespace npusim::matrix {

/// The widths of the vendor's operand fields.
constexpr int64_t k8Bits = 255;
constexpr int64_t k12Bits = 4095;
constexpr int64_t k15Bits = 32767;
constexpr int64_t k16Bits = 65535;

/// The operands of a product.
enum : uint8_t { kResult, kLeft, kRight, kBias };

struct Axis {
  int64_t count;
  int64_t stride;
};

class Setup {
 public:
  Setup(Resolver& tools, Operation& resolved)
      : resolver(tools), operation(resolved), chip(tools.chip()), size(size_of(resolved.type)) {}

  int64_t setting(Field field, int64_t fallback, int64_t least, int64_t most, size_t item = 0) {
    return resolver.setting(operation, field, fallback, least, most, item);
  }
  bool is_set(Field field) { return setting(field, 0, 0, 1) == 1; }

  /// Adds the destination's and the source's view, between which the chip must have a route.
  void add_ends(Access destination = Access::write);
  /// Adds a view that must lie in `memory`. `role` is such as "its left factor".
  View& add(size_t position, Access access, int element_bytes, std::optional<MemoryId> memory,
            std::string_view role);
  /// Checks a view's address against its memory's alignment, and its bounds.
  void seal(View& view, int64_t alignment = 0);
  /// Reports a sealed destination that has some byte twice.
  void require_distinct(const View& view);
  /// Reads `unit_flag` into the operation; `sums` is the view that it concerns.
  void read_unit_flag(size_t sums);
  /// Reads `right_type`, and stops the run unless the chip has the product.
  const ProductRate& require_product(ProductTypes& types);

  Resolver& resolver;
  Operation& operation;
  const Chip& chip;
  /// The bytes of the instruction's type.
  const int size;
};

/// Gives a view these elements, after those that it has. Strides are in bytes.
void add_piece(View& view, int64_t offset, std::initializer_list<Axis> axes);

template <class Plan>
const Plan& plan_of(const Operation& operation) {
  return *std::any_cast<Plan>(&operation.plan);
}

/// For each row or column, where its undefined data began, or null.
using Origins = std::vector<const TaintOrigin*>;

/// `undefined` is of a view that has one element of `size` bytes for each.
inline void note_origins(Origins& origins, const std::vector<TaintedBytes>& undefined,
                         int64_t size) {
  for (const TaintedBytes& bytes : undefined) {
    std::fill(origins.begin() + bytes.range.begin / size,
              origins.begin() + divide_up(bytes.range.end, size), &bytes.origin);
  }
}

/// A product of so many `steps` of its rate.
Cost product_cost(const Chip& chip, const ProductRate& rate, int64_t steps, int64_t multiply_adds);

}  // namespace npusim::matrix
