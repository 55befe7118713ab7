#pragma once

#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/result.h"
#include "api/run/prepare.h"

namespace npusim::api {

/// The finished points of sweeps: a header, then one line of key and JSON for each. The key covers
/// what decides a result, so a point whose program, chip or inputs have changed runs again.
class Journal {
 public:
  /// Throws InputError, also for a file that is not a journal.
  Journal(const std::string& path, const Request& request, SharedWork& shared, bool resume);

  [[nodiscard]] std::string key_of(const Request& point, const Parameters& varied,
                                   const Prepared& prepared) const;
  [[nodiscard]] std::optional<Result> find(const std::string& key) const;
  /// Safe from several threads.
  void append(const std::string& key, const std::string& json);

 private:
  void write(const std::string& text);

  std::string path_;
  /// The part of the key that all points share.
  std::string common_;
  std::unordered_map<std::string, std::string> saved_;
  std::mutex mutex_;
  std::ofstream file_;
};

}  // namespace npusim::api
