// The MLU's tables are not published, so an estimate is the exact result with fewer bits.

#include "sim/ops/activations.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "isa/numbers.h"

namespace npusim {
namespace {

/// Calls `change(words, offset, bytes)` on a copy of each batch of elements, padded with zeros.
/// The compiler vectorises a fixed count.
template <class Word, class Change>
void in_batches(const std::byte* from, size_t count, Change change) {
  constexpr size_t kBatch = 64;
  for (size_t first = 0; first < count; first += kBatch) {
    Word words[kBatch]{};
    const size_t bytes = std::min(kBatch, count - first) * sizeof(Word);
    std::memcpy(words, from + first * sizeof(Word), bytes);
    change(words, first * sizeof(Word), bytes);
  }
}

template <class Word, DType kType, int kDigits>
int64_t estimate(const ElementRun& run) {
  const Operation& operation = *run.operation;
  constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  constexpr auto kInfinity = static_cast<Word>(kSign - (Word{1} << (kDigits - 1)));
  if (operation.largest_operand != 0 && operation.made_not_finite != nullptr) {
    // As unsigned integers, positive floats keep their order, and negative ones follow them.
    const auto largest = static_cast<Word>(from_double(kType, operation.largest_operand));
    Word most = 0;
    in_batches<Word>(run.sources[0], run.count, [&](const auto& words, size_t, size_t) {
      for (const Word word : words) {
        most = std::max(most, word);
      }
    });
    *operation.made_not_finite = *operation.made_not_finite || most > largest;
  }
  const int64_t overflow = find_element_function(operation)(run);
  const auto unit = static_cast<Word>(
      1 << std::max<int64_t>(kDigits - operation.operands.get(Field::activation, 0), 0));
  in_batches<Word>(run.destination, run.count, [&](auto& words, size_t offset, size_t bytes) {
    for (Word& word : words) {
      const bool stays_finite = static_cast<Word>(word & ~kSign) < kInfinity - unit;
      word = stays_finite ? static_cast<Word>((word + unit / 2) & ~(unit - 1)) : word;
    }
    std::memcpy(run.destination + offset, words, bytes);
  });
  return overflow;
}

}  // namespace

void estimate_activation(Resolver& resolver, Operation& operation) {
  resolver.setting(operation, Field::activation, 0, 2, std::numeric_limits<float>::digits);
  operation.largest_operand = static_cast<float>(operation.operands.get(Field::activation, 0, 1));
  operation.element_function =
      operation.type == DType::f32   ? each_row<estimate<uint32_t, DType::f32, 24>>
      : operation.type == DType::f16 ? each_row<estimate<uint16_t, DType::f16, 11>>
                                     : each_row<estimate<uint16_t, DType::bf16, 8>>;
}

}  // namespace npusim
