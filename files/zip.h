#pragma once

// As much of the zip format as NumPy's .npz needs. A zip library's own dependencies would take
// longer to load than a small run takes in all.

#include <ostream>
#include <string>
#include <vector>

#include "files/tensor.h"

namespace npusim::inline files {

struct ZipMember {
  std::string name{};
  uint16_t method = 0;
  uint32_t checksum = 0;
  uint64_t packed_size = 0;
  uint64_t size = 0;
  /// Of its local header.
  uint64_t offset = 0;
};

/// Both throw InputError with no place.
std::vector<ZipMember> list_zip(const Tensor& file);
/// Its bytes, which it may share with the file.
Tensor extract(const Tensor& file, const ZipMember& member);

/// Writes members uncompressed, to a stream that need not seek.
class ZipWriter {
 public:
  explicit ZipWriter(std::ostream& out) : out_(out) {}

  void add(const std::string& name, std::initializer_list<std::string_view> parts);
  void finish();

 private:
  std::ostream& out_;
  uint64_t written_ = 0;
  uint64_t members_ = 0;
  std::string directory_{};
};

}  // namespace npusim::inline files
