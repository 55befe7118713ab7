#pragma once

// Keeps npusim-cc's answers in the user's cache folder. An entry holds while every file that was
// read for it has the same contents.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace npusim::sources::c {

class CacheEntry {
 public:
  /// `words` are the compiler's path and arguments.
  explicit CacheEntry(const std::vector<std::string>& words);

  [[nodiscard]] std::optional<std::string> read() const;
  /// Does nothing if it cannot write, or if a file changed after this object was made.
  void write(const std::string& answer, const std::vector<std::string>& files_read) const;

 private:
  std::string key_{};
  std::filesystem::path path_{};
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
};

}  // namespace npusim::sources::c
