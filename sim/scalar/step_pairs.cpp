#include <utility>

#include "sim/scalar/steps.h"

namespace npusim::steps {
namespace {

/// What hashes, generators and address arithmetic are made of. A loop's last pair ends in a branch.
constexpr std::array kFirsts{Opcode::add,     Opcode::mul, Opcode::bit_and,
                             Opcode::bit_xor, Opcode::shl, Opcode::shr};
constexpr std::array kSeconds{Opcode::add, Opcode::mul, Opcode::bit_and, Opcode::bit_xor,
                              Opcode::shl, Opcode::shr, Opcode::blt,     Opcode::bne};

/// Both of a pair are of one of these types, except that a right shift is unsigned.
constexpr std::array kTypes{DType::i64, DType::i32, DType::u32};

constexpr DType type_in_pair(Opcode opcode, DType type) {
  return opcode != Opcode::shr ? type : type == DType::i64 ? DType::u64 : DType::u32;
}

bool fits(const Instruction& instruction, DType type) {
  const bool sign_matters = instruction.opcode == Opcode::shr || instruction.opcode == Opcode::blt;
  return instruction.type == type_in_pair(instruction.opcode, type) ||
         (instruction.type == DType::u64 && type == DType::i64 && !sign_matters);
}

template <Opcode kOpcode, DType kType, size_t kForward>
constexpr auto step_of() {
  if constexpr (info(kOpcode).has(Trait::branches)) {
    return branch<condition_of(kOpcode).comparison, kType, static_cast<Forward>(kForward)>;
  } else {
    return arithmetic<kOpcode, type_in_pair(kOpcode, kType), static_cast<Forward>(kForward)>;
  }
}

/// By type, first opcode, second opcode, and each one's forwarding.
template <size_t kIndex>
constexpr Handler pair_at() {
  constexpr size_t kOpcodes = kIndex / 4;
  constexpr DType kType = kTypes[kOpcodes / kSeconds.size() / kFirsts.size()];
  return handler<
      step_of<kFirsts[kOpcodes / kSeconds.size() % kFirsts.size()], kType, kIndex / 2 % 2>(),
      step_of<kSeconds[kOpcodes % kSeconds.size()], kType, kIndex % 2>()>;
}

constexpr auto kPairs = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array<Handler, sizeof...(kIndex)>{pair_at<kIndex>()...};
}(std::make_index_sequence<kTypes.size() * kFirsts.size() * kSeconds.size() * 4>{});

}  // namespace

Handler pair_handler(const Instruction& first, Forward first_forward, const Instruction& second,
                     Forward second_forward) {
  const size_t row = std::ranges::find(kFirsts, first.opcode) - kFirsts.begin();
  const size_t column = std::ranges::find(kSeconds, second.opcode) - kSeconds.begin();
  for (size_t type = 0; type < kTypes.size() && row < kFirsts.size() && column < kSeconds.size();
       ++type) {
    if (fits(first, kTypes[type]) && fits(second, kTypes[type])) {
      return kPairs[((type * kFirsts.size() + row) * kSeconds.size() + column) * 4 +
                    static_cast<size_t>(first_forward) * 2 + static_cast<size_t>(second_forward)];
    }
  }
  return nullptr;
}

}  // namespace npusim::steps
