#include "isa/scalar_semantics.h"

namespace npusim {

std::optional<uint64_t> fold(Opcode opcode, DType type, uint64_t a, uint64_t b) {
  return scalar::visit_arithmetic<std::optional<uint64_t>>(
      opcode, type, [&](auto row, auto element) -> std::optional<uint64_t> {
        if constexpr (scalar::kDivides<row(), element()>) {
          if (from_register<StorageOf<element()>>(b) == 0) {
            return std::nullopt;
          }
        }
        return scalar::apply<row(), element()>(a, b);
      });
}

}  // namespace npusim
