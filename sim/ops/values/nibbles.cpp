// Conversions of int4, which has no type of its own. Each takes a byte's two elements together.

#include <algorithm>
#include <array>
#include <cmath>

#include "isa/numbers.h"
#include "sim/ops/elementwise.h"
#include "sim/ops/values/words.h"

namespace npusim {
namespace {

int64_t pack_nibbles(const ElementRun& run) {
  const auto nibble = [&](int64_t i) {
    const float value = widen(word_at<Float16>(run.sources[0], i));
    const auto whole = static_cast<float>(round_to_integral(value, run.operation->rounding));
    return std::isnan(value) ? 0 : static_cast<int>(std::clamp(whole, -8.0F, 7.0F)) & 15;
  };
  for (int64_t i = 0; i < static_cast<int64_t>(run.count); ++i) {
    set_word(run.destination, i, static_cast<uint8_t>(nibble(2 * i) | nibble(2 * i + 1) << 4));
  }
  return kNoOverflow;
}

int64_t unpack_nibbles(const ElementRun& run) {
  static const auto kHalves = [] {
    std::array<uint32_t, 16> halves{};
    for (int nibble = 0; nibble < 16; ++nibble) {
      halves[nibble] = narrow<Float16>(static_cast<float>((nibble ^ 8) - 8)).bits;
    }
    return halves;
  }();
  for (int64_t i = 0; i < static_cast<int64_t>(run.count); ++i) {
    const auto pair = word_at<uint8_t>(run.sources[0], i);
    set_word(run.destination, i, kHalves[pair & 15] | kHalves[pair >> 4] << 16);
  }
  return kNoOverflow;
}

ElementFunction find_nibbles(const Operation& operation) {
  const bool packs = operation.opcode == Opcode::vconv_to_i4;
  if (operation.source_type != (packs ? DType::u32 : DType::u8)) {
    return nullptr;
  }
  return packs ? each_row<pack_nibbles> : each_row<unpack_nibbles>;
}

}  // namespace

const OperationFamily families::kNibbles = elementwise_family(find_nibbles);

}  // namespace npusim
