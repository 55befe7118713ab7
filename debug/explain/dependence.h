#pragma once

// What an instruction's results depend on. Nothing here knows an instruction: a result depends on
// the bytes that, if they were undefined, its family's rule would say that it is undefined too.

#include <cstddef>
#include <memory>
#include <vector>

#include "debug/explain/event.h"

namespace npusim::debug {

/// Some results of one operand that an event writes.
struct Results {
  size_t slot = 0;
  /// In its view's order.
  Ranges places{};
  /// Of each byte.
  uint8_t bits = kAllBits;
};

class Dependence {
 public:
  explicit Dependence(const Event& event);

  /// For each of the event's operands, places in its view's order. Where they are very many and
  /// irregular, it may give more than matter.
  [[nodiscard]] std::vector<Ranges> sources_of(const Results& results) const;
  /// The bits that matter of one byte of an operand.
  [[nodiscard]] uint8_t bits_of(size_t operand, int64_t place, const Results& results) const;

 private:
  /// The results that would be undefined, if these bytes of one view were.
  [[nodiscard]] std::vector<TaintedBytes> spread(size_t view, std::vector<TaintedBytes> bytes,
                                                 const Results& results) const;
  [[nodiscard]] Ranges sources_in(size_t view, const Results& results) const;
  void add_elementwise(const Results& results, std::vector<Ranges>& sources) const;

  const Event& event_;
  Operation operation_;
  /// The memory behind its views, of which only the elements are touched.
  std::vector<std::unique_ptr<std::byte[]>> memories_;
};

}  // namespace npusim::debug
