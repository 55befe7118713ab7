#pragma once

#include <deque>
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

  /// Null for an empty path. Throws InputError if two paths name one file, or one that is read.
  OutputFile* open(const std::string& path);
  /// The same, but tensors share an archive. With `may_replace_input`, the path may be that of a
  /// tensor file which holds nothing else.
  void open_tensor(const std::string& path, const std::string& name, bool may_replace_input);

  /// Marks a file as complete, with a few words on what it holds. The others are discarded.
  void keep(OutputFile& file, std::string contents);
  void keep_text(OutputFile& file, std::string_view text, std::string contents);
  void keep_tensor(const std::string& path, const std::string& name, const Tensor& tensor);

  /// Returns the path and contents of each file. The request's poll has a last chance to stop it.
  std::vector<std::pair<std::string, std::string>> commit();

 private:
  struct Entry {
    OutputFile file;
    bool may_replace_input = false;
    /// Of a tensor file: the paths and keys that were opened, and the tensors that were kept.
    std::vector<std::string> paths{};
    std::vector<std::string> keys{};
    NamedTensors tensors{};
    /// Empty until it is kept.
    std::string contents{};
  };

  Entry& add(Entry entry, bool is_archive);
  void refuse_if_read(const Entry& entry) const;

  const Request& request_;
  const SharedWork& shared_;
  std::deque<Entry> entries_;
};

}  // namespace npusim::api
