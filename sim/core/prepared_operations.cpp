#include "sim/core/prepared_operations.h"

#include <bit>

namespace npusim {

[[gnu::noinline]] PreparedOperation& PreparedOperations::find_variant(
    const DecodedInstruction& instruction, const uint64_t* registers) {
  constexpr size_t kMostVariants = 512;
  // By then those that fill the room are likely of a loop that has ended.
  constexpr size_t kMostTurnedAway = 16 * kMostVariants;
  if (turned_away_ > kMostTurnedAway) {
    clear();
  }
  if (!spare_) {
    latest_.resize(operations_);
    spare_ = std::make_unique<PreparedOperation>();
  }
  PreparedOperation*& latest = latest_[instruction.ordinal];
  if (latest != nullptr && latest->next != nullptr && latest->next->fits(instruction, registers)) {
    return *(latest = latest->next);
  }
  PreparedOperation* found = spare_.get();
  if (latest != nullptr && !family_of(instruction.opcode).resolves_each_time) {
    uint64_t key = instruction.ordinal;
    for (const Register setting : instruction.variable_settings) {
      key = std::rotl(key * 0x9e3779b97f4a7c15, 32) + registers[setting];
    }
    if (const auto variant = variants_.find(key); variant != variants_.end()) {
      found = &variant->second;
    } else if (variants_.size() < kMostVariants) {
      found = &variants_[key];
    } else {
      ++turned_away_;
    }
    latest->next = found;
  }
  if (!found->fits(instruction, registers)) {
    found->source = nullptr;
  }
  latest = found;
  return *found;
}

}  // namespace npusim
