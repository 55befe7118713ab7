#pragma once

// Finds the parts of an operator project: in its folder, and in the repository around it.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "files/files_read.h"

namespace npusim::sources::project {

/// A `__global__` function.
struct Entry {
  std::string file{};
  std::string function{};
  bool is_template = false;
};

/// What a kernel's file includes.
struct Includes {
  /// The header that declares a template's arguments, if any.
  std::string template_header{};
  /// "NAME=PATH" for each that lies where the vendor's build would put it, and not where it says.
  std::vector<std::string> moved{};
  /// Of all those files, without comments.
  std::string code{};
};

/// What the build files say of one operator's kernel.
struct BuildSettings {
  std::optional<bool> auto_sync{};
  /// The file that states it.
  std::string stated_in{};
  std::vector<std::string> defines{};
};

class Layout {
 public:
  /// Throws InputError if the folder holds no project.
  explicit Layout(const std::string& folder);

  std::vector<std::string> host_files{};
  std::vector<std::string> include_folders{};

  /// The function and file that an operator names, however their words are joined.
  [[nodiscard]] Entry entry(const std::string& function, const std::string& file) const;
  [[nodiscard]] Includes includes_of(const std::string& file) const;
  /// `others` are the project's other operators.
  [[nodiscard]] BuildSettings settings(const std::string& type, const std::string& soc,
                                       const std::vector<std::string>& others) const;
  /// Whether the repository's build, which picks files by their names, skips this host file.
  [[nodiscard]] bool is_left_out_of_build(const std::string& file) const;
  /// Calls note_read() for each file that it has read so far.
  void note_files() const;

 private:
  using Path = std::filesystem::path;

  [[nodiscard]] std::string read(const Path& path) const;
  /// Each command of the folder's CMake files, as its file and its words.
  [[nodiscard]] std::vector<std::pair<Path, std::vector<std::string>>> commands(
      const Path& project) const;
  /// Another operator's folder; empty if there is none.
  [[nodiscard]] Path sibling(const std::string& name) const;
  void add_host_files(const Path& folder, bool with_definitions);
  void add_entries(const Path& file);

  Path folder_;
  /// The repository's; empty if the project stands alone.
  Path root_{};
  std::vector<Entry> entries_{};
  bool has_tiling_ = false;
  mutable FilesRead read_;
};

/// Whatever their letter case and underscores.
bool is_same_name(std::string_view a, std::string_view b);

}  // namespace npusim::sources::project
