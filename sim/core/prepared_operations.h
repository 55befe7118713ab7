#pragma once

// What a core remembers of the vector and DMA instructions that it has resolved.

#include <array>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sim/check/races.h"
#include "sim/ops/family.h"
#include "sim/scalar/decode.h"

namespace npusim {

/// An instruction as resolved for one choice of settings. A loop mostly changes only its addresses.
struct PreparedOperation {
  /// Where one view was last placed.
  struct Place {
    Register operand;
    uint64_t address;
    /// So many addresses from `lowest` on keep it within its buffer; 0 if that is not known.
    uint64_t lowest;
    uint64_t choices;
    /// From the first view to it, when their overlap was checked.
    int64_t lead;
  };

  /// A register that a setting came from.
  struct SettingValue {
    Register source;
    uint64_t value;
  };
  /// See View::followers.
  struct Follower {
    Register operand;
    Register leader;
    uint64_t distance;
  };

  /// Spares the zeroing of its views.
  PreparedOperation() {}

  [[nodiscard]] bool fits(const DecodedInstruction& instruction, const uint64_t* registers) const {
    if (source != &instruction) {
      return false;
    }
    for (const SettingValue& setting : settings) {
      if (setting.value != registers[setting.source]) {
        return false;
      }
    }
    return true;
  }

  /// Null if it has to be resolved afresh.
  const DecodedInstruction* source = nullptr;
  boost::container::small_vector<SettingValue, 4> settings;
  /// The variant that last came after it, which in a loop mostly does so again.
  PreparedOperation* next = nullptr;
  std::vector<Follower> followers;
  std::array<Place, 4> places;
  /// By view.
  boost::container::small_vector<RaceChecker::Site, 4> sites;
  /// The buffer table's when the views were placed. No table has generation 0 while it runs.
  uint64_t generation = 0;
  const OperationFamily* family = nullptr;
  Operation operation;
  Cost cost;
  /// What CostModel::placement gave for that cost.
  uint64_t placement = 0;
  int64_t effort = 0;
};

class PreparedOperations {
 public:
  explicit PreparedOperations(size_t operations) : operations_(operations) {}

  /// One that fits the instruction, or else one to resolve it into.
  PreparedOperation& find(const DecodedInstruction& instruction, const uint64_t* registers) {
    PreparedOperation* latest = latest_.empty() ? nullptr : latest_[instruction.ordinal];
    return latest != nullptr && latest->fits(instruction, registers)
               ? *latest
               : find_variant(instruction, registers);
  }
  /// Frees them all.
  void clear() { *this = PreparedOperations(operations_); }

 private:
  PreparedOperation& find_variant(const DecodedInstruction& instruction, const uint64_t* registers);

  size_t operations_;
  /// By ordinal; null until the instruction has run.
  std::vector<PreparedOperation*> latest_;
  /// By a hash of the instruction and its settings.
  std::unordered_map<uint64_t, PreparedOperation> variants_;
  /// For an instruction that may never run again, or that finds no room.
  std::unique_ptr<PreparedOperation> spare_;
  size_t turned_away_ = 0;
};

}  // namespace npusim
