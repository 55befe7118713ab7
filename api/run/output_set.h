#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "files/output_file.h"

namespace npusim::api {

struct Request;

/// The files of one call. They open before the work, so that a bad path fails at once, and none
/// replaces an earlier file until all are whole.
class OutputSet {
 public:
  explicit OutputSet(const Request& request);

  /// Each returns null for an empty path. Throws InputError if two paths name one file. Only a
  /// tensor may replace a file that the request reads.
  OutputFile* open(const std::string& path);
  OutputFile* open_tensor(const std::string& path);

  /// Marks a file as complete, with a few words on what it holds. The others are discarded.
  void keep(OutputFile& file, std::string contents);
  void keep_text(OutputFile& file, std::string_view text, std::string contents);

  /// Returns the path and contents of each file. `poll` has a last chance to stop the call.
  std::vector<std::pair<std::string, std::string>> commit(const std::function<void()>& poll);

 private:
  OutputFile* add(OutputFile file);

  std::vector<std::string> read_paths_;
  std::deque<OutputFile> files_;
  std::vector<std::pair<OutputFile*, std::string>> kept_;
};

}  // namespace npusim::api
