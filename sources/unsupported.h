#pragma once

// Tells a source that npusim does not take from one that is wrong.

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <string>

namespace npusim::sources {

/// A compiler's errors, with the reason for them if that lies with npusim.
inline std::string with_reason(const std::string& errors) {
  const auto mentions = [&](const char* word) { return boost::icontains(errors, word); };
  if (std::ranges::any_of(std::array{"MicroAPI", "RegTensor", "__simd_", "__simt_", "Simt::"},
                          mentions)) {
    return errors + "\nnpusim does not support the Ascend 950, nor its register and SIMT calls";
  }
  return mentions("hccl") ? errors + "\nnpusim does not support several devices, nor HCCL" : errors;
}

}  // namespace npusim::sources
