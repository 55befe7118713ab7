#pragma once

// The files that one call has read, so that none of its outputs replaces one.

#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace npusim::inline files {

/// Safe from several threads.
class FilesRead {
 public:
  /// While it lives, note_read() on this thread adds to `files`.
  class Scope {
   public:
    explicit Scope(FilesRead& files);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    FilesRead* outer_;
  };

  void add(const std::string& path);
  /// Those that are regular files, as they were named.
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> paths_;
};

/// For whoever opens a file, or has a compiler or an interpreter open it.
void note_read(const std::string& path);

/// Throws InputError if `output` is one of the files, under whatever name.
void refuse_replacing(const std::string& output, const std::vector<std::string>& read);

}  // namespace npusim::inline files
