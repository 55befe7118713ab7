#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/run/prepare.h"
#include "files/output_file.h"

namespace npusim::api {

/// The files of one call. They open before the work, so that a bad path fails at once, and none
/// replaces an earlier file until all are whole.
class OutputSet {
 public:
  OutputSet(const Request& request, const SharedWork& shared)
      : request_(request), shared_(shared) {}

  enum class Kind : uint8_t {
    text,
    dump,
    /// It alone may replace a file that the call reads, if that is a tensor file.
    output,
  };
  /// Null for an empty path. Throws InputError if two paths name one file.
  OutputFile* open(const std::string& path, Kind kind = Kind::text);

  /// Marks a file as complete, with a few words on what it holds. The others are discarded.
  void keep(OutputFile& file, std::string contents);
  void keep_text(OutputFile& file, std::string_view text, std::string contents);

  /// Returns the path and contents of each file. The request's poll has a last chance to stop it.
  std::vector<std::pair<std::string, std::string>> commit();

 private:
  void refuse_if_read(const OutputFile& file, Kind kind) const;

  const Request& request_;
  const SharedWork& shared_;
  std::deque<std::pair<OutputFile, Kind>> files_;
  std::vector<std::pair<OutputFile*, std::string>> kept_;
};

}  // namespace npusim::api
