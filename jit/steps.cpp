// Built as LLVM bitcode, from which the compiler takes the steps that a loop needs.

#include "isa/instructions.h"

namespace npusim::scalar {
/// Optimised on its own, it would widen 32-bit arithmetic, and a product would take a shift more.
template <Opcode kOpcode, DType kType>
[[gnu::always_inline]] inline uint64_t apply(uint64_t a, uint64_t b);
}  // namespace npusim::scalar

#include "jit/forms.h"
#include "sim/scalar/steps.h"

namespace npusim::jit {

using steps::kKeys;

template <DType kType>
uint64_t read_as(const Forms* forms) {
  return kType == DType::f32   ? to_register(forms->single)
         : size_of(kType) <= 4 ? forms->low
                               : forms->bits;
}

/// Returns whether it is done, or for a branch whether that is taken.
template <size_t kStep>
[[gnu::flatten, gnu::always_inline]] inline bool run_step(Forms* result, const Forms* a,
                                                          const Forms* b, const Forms* c,
                                                          const ScalarWindow* window,
                                                          bool is_hoisted) {
  constexpr steps::Key kKey = kKeys[kStep];
  constexpr const InstructionInfo& kRow = info(kKey.opcode);
  constexpr bool kTakesBits =
      kRow.is_scalar_access() || kKey.variant == steps::Key::Variant::unless_wrapped;
  constexpr DType kOfB = kTakesBits ? DType::u64 : kKey.source;
  constexpr DType kOfA = kKey.opcode == Opcode::select ? DType::u64 : kOfB;
  const auto [value, is_done] = steps::step<kStep>(read_as<kOfA>(a), read_as<kOfB>(b),
                                                   read_as<kKey.type>(c), window, is_hoisted);
  const auto low = static_cast<uint32_t>(value);
  *result = {value, low, std::bit_cast<float>(low)};
  return kRow.has(Trait::branches) ? value != 0 : is_done;
}

using Table = std::array<decltype(&run_step<0>), kKeys.size()>;
extern "C" constexpr Table npusim_steps = []<size_t... kStep>(std::index_sequence<kStep...>) {
  return Table{run_step<kStep>...};
}(std::make_index_sequence<kKeys.size()>{});

}  // namespace npusim::jit
