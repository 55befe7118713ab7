#include "sources/cache.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <set>

#include "files/input_file.h"
#include "files/output_file.h"
#include "frontends/toolchain.h"
#include "isa/errors.h"

namespace npusim::sources {
namespace {

namespace fs = std::filesystem;

/// Keys share this many files, which bounds the folder's size.
constexpr size_t kSlots = 4096;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Takes the text up to the next zero byte.
std::string_view take_field(std::string_view& text) {
  const std::string_view field = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

/// What an #include may find in a folder: its headers, and whatever has one of these names.
void list_candidates(const fs::path& folder, const std::set<std::string>& names, int depth,
                     std::set<std::string>& found) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    const bool is_named = names.contains(path.filename());
    if (is_named || path.extension() == ".h" || path.extension() == ".hpp") {
      found.insert(path);
    }
    if (is_named && depth > 1) {
      list_candidates(path, names, depth - 1, found);
    }
  }
}

/// Changes when a file appears that the compiler might find before one that it read.
std::string search_digest(const std::vector<std::string>& given,
                          const std::vector<std::string>& files_read) {
  constexpr int kDeepestInclude = 4;
  std::set<std::string> folders(given.begin(), given.end());
  std::set<std::string> names;
  for (const std::string& file : files_read) {
    const fs::path path = file;
    names.insert(path.begin(), path.end());
    if (!frontends::is_system_header(file)) {
      folders.insert(path.has_parent_path() ? path.parent_path() : ".");
    }
  }
  std::set<std::string> found;
  for (const std::string& folder : folders) {
    list_candidates(folder, names, kDeepestInclude, found);
  }
  return digest(fmt::to_string(fmt::join(found, "\n")));
}

}  // namespace

std::string digest(std::string_view bytes) {
  return fmt::format("{} {:x}", bytes.size(), std::hash<std::string_view>{}(bytes));
}

CacheEntry::CacheEntry(const std::vector<std::string>& words, bool has_relative_paths) {
  std::error_code ignored;
  key_ =
      fmt::format("{}\n{}\n{}\n{} {}", fmt::join(words, "\n"),
                  has_relative_paths ? fs::current_path(ignored).string() : "",
                  variable("CPATH") + variable("C_INCLUDE_PATH") + variable("CPLUS_INCLUDE_PATH"),
                  fs::file_size(words[0], ignored),
                  fs::last_write_time(words[0], ignored).time_since_epoch().count());
  for (const std::string& word : words) {
    if (word.starts_with("-I")) {
      folders_.push_back(word.substr(2));
    }
  }
  const std::string base = variable("XDG_CACHE_HOME");
  if (!base.empty() || !variable("HOME").empty()) {
    path_ = (base.empty() ? fs::path(variable("HOME")) / ".cache" : fs::path(base)) / "npusim" /
            fmt::format("{}.kernel", std::hash<std::string>{}(key_) % kSlots);
  }
}

// An entry is its key, each file's path and digest, "/", the digests of the search and of the
// answer, and the answer.
std::optional<CacheEntry::Kept> CacheEntry::read() const {
  try {
    const Tensor file = read_bytes(path_);
    std::string_view rest = as_text(file);
    Kept kept;
    bool holds = take_field(rest) == key_;
    for (std::string_view path; holds && (path = take_field(rest)) != "/";) {
      holds = digest(as_text(read_bytes(kept.files_read.emplace_back(path)))) == take_field(rest);
    }
    holds = holds && take_field(rest) == search_digest(folders_, kept.files_read);
    const std::string_view expected = take_field(rest);
    if (!holds || expected != digest(rest)) {
      return std::nullopt;
    }
    kept.answer = rest;
    return kept;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void CacheEntry::write(const Kept& kept) const {
  try {
    std::string text = key_ + '\0';
    for (const std::string& path : kept.files_read) {
      if (!fs::is_regular_file(path)) {
        return;
      }
      text += path + '\0' + digest(as_text(read_bytes(path))) + '\0';
      // The file system's clock may lag by a tick.
      if (fs::last_write_time(path) > started_ - std::chrono::milliseconds(10)) {
        return;
      }
    }
    fs::create_directories(path_.parent_path());
    OutputFile file(path_);
    file.stream() << text << '/' << '\0' << search_digest(folders_, kept.files_read) << '\0'
                  << digest(kept.answer) << '\0' << kept.answer;
    file.commit();
  } catch (const std::runtime_error&) {
    // The next run compiles again.
  }
}

}  // namespace npusim::sources
