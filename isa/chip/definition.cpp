#include "isa/chip/definition.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <unordered_map>

#include "isa/errors.h"
#include "isa/lists.h"
#include "isa/text.h"

namespace npusim {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};
constexpr EmbeddedFile kEmbedded[] = {
#include "embedded/chips.inc"
};
constexpr EmbeddedFile kBins[] = {
#include "embedded/chip_bins.inc"
};

constexpr std::string_view kExtension = ".toml";
/// A family's file holds what its chips share, and is no chip by itself.
constexpr std::string_view kFamilySuffix = "_family.toml";
constexpr uintmax_t kLargestFileBytes = 1 << 18;
constexpr size_t kMostEntries = 4096;
constexpr ptrdiff_t kMostDots = 8192;
constexpr std::array<std::string_view, 4> kOriginNames{"measured", "vendor-stated", "fitted",
                                                       "assumed"};

const EmbeddedFile* find_embedded(const std::string& name) {
  const std::string file_name = lower_case(name) + std::string(kExtension);
  for (const std::span<const EmbeddedFile> files :
       {std::span<const EmbeddedFile>(kEmbedded), {kBins}}) {
    if (const auto found = std::ranges::find(files, file_name, &EmbeddedFile::name);
        found != files.end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::vector<std::string> chips_in(std::span<const EmbeddedFile> files) {
  return mapped_if<std::string>(
      files, [](const auto& file) { return !file.name.ends_with(kFamilySuffix); },
      [](const auto& file) { return file.name.substr(0, file.name.size() - kExtension.size()); });
}

ChipDefinition read_builtin(const EmbeddedFile& file);

/// toml++ recurses once for each dot of a key.
bool nests_too_deeply(std::string_view text) { return std::ranges::count(text, '.') > kMostDots; }

std::optional<ChipEntry::Value> plain_value(const toml::node& node) {
  switch (node.type()) {
    case toml::node_type::boolean: return node.as_boolean()->get();
    case toml::node_type::integer: return node.as_integer()->get();
    case toml::node_type::floating_point: return node.as_floating_point()->get();
    case toml::node_type::string: return node.as_string()->get();
    default: return std::nullopt;
  }
}

/// Turns one TOML document into entries.
class FileReader {
 public:
  FileReader(std::string file, bool is_builtin) : file_(std::move(file)), is_builtin_(is_builtin) {}

  ChipDefinition read(toml::table document) {
    check_version(document);
    ChipDefinition definition = read_base(document["extends"].node());
    definition.file = file_;
    if (const toml::node* sources = document.get("sources")) {
      if (!sources->is_table()) {
        fail(*sources, "'sources' must be a table of texts");
      }
      for (const auto& [key, text] : *sources->as_table()) {
        sources_[std::string(key.str())] = text_of(text, key.str());
      }
    }
    for (const char* key : {"format_version", "extends", "sources"}) {
      document.erase(key);
    }
    flatten(document, "");
    std::ranges::stable_sort(values_, {},
                             [](auto& value) { return value.second->source().begin.line; });
    // Growing step by step would cost a small run many first touches of memory.
    definition.entries.reserve(kMostEntries / 8);
    for (auto& [name, node] : values_) {
      definition.set(entry_of(std::move(name), *node));
    }
    return definition;
  }

 private:
  [[nodiscard]] std::string place_of(const toml::node& node) const {
    return fmt::format("{}:{}", file_, node.source().begin.line);
  }
  [[noreturn]] void fail(const toml::node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place_of(node), cause));
  }

  [[nodiscard]] std::string text_of(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) {
      fail(node, fmt::format("'{}' must be text in quotes", key));
    }
    return node.as_string()->get();
  }

  void check_version(const toml::table& document) const {
    const toml::node* version = document.get("format_version");
    if (version != nullptr && version->value<int64_t>() != kChipFormatVersion) {
      fail(*version, fmt::format("format_version must be {}, the only one that this npusim reads",
                                 kChipFormatVersion));
    }
  }

  ChipDefinition read_base(const toml::node* extends) const {
    if (extends == nullptr) {
      return {};
    }
    const std::string name = text_of(*extends, "extends");
    const EmbeddedFile* base = find_embedded(name);
    if (base == nullptr) {
      fail(*extends, unknown_name("built-in chip", name, builtin_chip_names()));
    }
    return read_builtin(*base);
  }

  void flatten(const toml::table& table, const std::string& prefix) {
    for (const auto& [key, node] : table) {
      // One key may name several parameters, such as instructions with the same types.
      for (const std::string& word : words_of(key.str())) {
        std::string name = prefix + word;
        const toml::table* inner = node.as_table();
        if (++names_ > kMostEntries) {
          fail(node, fmt::format("a chip file holds at most {} keys", kMostEntries));
        }
        if (inner != nullptr && !inner->contains("value")) {
          flatten(*inner, name + ".");
        } else {
          values_.emplace_back(std::move(name), &node);
        }
      }
    }
  }

  [[nodiscard]] ChipEntry entry_of(std::string name, const toml::node& node) const {
    ChipEntry entry{.name = std::move(name),
                    .source = is_builtin_ ? "" : file_,
                    .file = file_,
                    .line = node.source().begin.line,
                    .is_builtin = is_builtin_};
    if (!node.is_table()) {
      entry.value = value_of(node, entry.name);
    } else {
      for (const auto& [key, part] : *node.as_table()) {
        read_part(entry, key.str(), part);
      }
    }
    return entry;
  }

  void read_part(ChipEntry& entry, std::string_view key, const toml::node& part) const {
    if (key == "value") {
      entry.value = value_of(part, entry.name);
    } else if (key == "source") {
      const std::string source = text_of(part, key);
      const auto named = sources_.find(source);
      entry.source = named == sources_.end() ? source : named->second;
    } else if (key == "origin") {
      const std::string origin = text_of(part, key);
      entry.origin = static_cast<Origin>(
          at_place(place_of(part), [&] { return position_of("origin", origin, kOriginNames); }));
    } else {
      fail(part, unknown_name("key", key, {"value", "origin", "source"}));
    }
  }

  [[nodiscard]] ChipEntry::Value value_of(const toml::node& node, const std::string& name) const {
    if (const std::optional<ChipEntry::Value> value = plain_value(node)) {
      return *value;
    }
    if (!node.is_array()) {
      fail(node, fmt::format("'{}' must be a number, a switch, text or a list", name));
    }
    return joined(*node.as_array(), " ", [&](auto& item) { return text_of(item, name); });
  }

  std::string file_;
  bool is_builtin_;
  std::unordered_map<std::string, std::string> sources_{};
  std::vector<std::pair<std::string, const toml::node*>> values_{};
  size_t names_ = 0;
};

ChipDefinition read_builtin(const EmbeddedFile& file) {
  ChipDefinition definition = FileReader(std::string(file.name), true).read(toml::parse(file.text));
  definition.builtin = file.name.substr(0, file.name.size() - kExtension.size());
  return definition;
}

bool has_soc(const ChipDefinition& chip, const std::string& soc) {
  return std::ranges::any_of(chip.entries, [&](const ChipEntry& entry) {
    return entry.name == "tik.socs" &&
           std::ranges::count(split_items(lower_case(std::get<std::string>(entry.value)), " "),
                              lower_case(soc)) > 0;
  });
}

ChipDefinition read_user_file(const std::string& path) {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) {
    throw InputError(fmt::format("cannot read the chip file {}: {}", path, error.message()));
  }
  if (bytes > kLargestFileBytes) {
    throw InputError(fmt::format("{}: a chip file has at most {} bytes, not {}", path,
                                 kLargestFileBytes, bytes));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("cannot read the chip file {}", path));
  }
  const std::string text{std::istreambuf_iterator<char>(file), {}};
  if (nests_too_deeply(text)) {
    throw InputError(fmt::format("{}: a chip file has at most {} dots", path, kMostDots));
  }
  try {
    return FileReader(path, false).read(toml::parse(text));
  } catch (const toml::parse_error& fault) {
    throw InputError(
        fmt::format("{}:{}: {}", path, fault.source().begin.line, fault.description()));
  }
}

}  // namespace

std::string_view name_of(Origin origin) { return kOriginNames.at(static_cast<size_t>(origin)); }

std::string ChipEntry::place() const {
  return file.empty() ? "" : fmt::format("{}:{}: ", file, line);
}

void ChipDefinition::set(ChipEntry entry) {
  const auto found = std::ranges::find(entries, entry.name, &ChipEntry::name);
  if (found == entries.end()) {
    entries.push_back(std::move(entry));
  } else {
    *found = std::move(entry);
    found->replaces = true;
  }
}

std::vector<std::string> builtin_chip_names() { return chips_in(kEmbedded); }

std::vector<std::string> chip_and_bin_names() {
  std::vector<std::string> names = chips_in(kEmbedded);
  std::ranges::move(chips_in(kBins), std::back_inserter(names));
  return names;
}

ChipDefinition read_chip_definition(const std::string& name_or_path) {
  const EmbeddedFile* embedded = find_embedded(name_or_path);
  if (embedded != nullptr && !embedded->name.ends_with(kFamilySuffix)) {
    return read_builtin(*embedded);
  }
  std::error_code ignored;
  if (name_or_path.find_first_of("./") == std::string::npos &&
      !std::filesystem::exists(name_or_path, ignored)) {
    for (const std::string& name : chip_and_bin_names()) {
      if (ChipDefinition chip = read_builtin(*find_embedded(name)); has_soc(chip, name_or_path)) {
        return chip;
      }
    }
    // This is no slip for a name that looks alike.
    for (const std::string_view prefix : {"ascend950", "ascend910_95"}) {
      if (is_same_word(name_or_path.substr(0, prefix.size()), prefix)) {
        throw InputError(fmt::format(
            "chip '{}': npusim does not support the Ascend 950; `npusim chips` lists its chips",
            name_or_path));
      }
    }
    throw InputError(unknown_name("chip", name_or_path, builtin_chip_names()));
  }
  return read_user_file(name_or_path);
}

ChipEntry::Value parse_chip_value(std::string_view text) {
  if (nests_too_deeply(text)) {
    return std::string(text);
  }
  try {
    const toml::table document = toml::parse(fmt::format("value = {}", text));
    return plain_value(document.at("value")).value_or(std::string(text));
  } catch (const toml::parse_error&) {
    return std::string(text);
  }
}

std::string to_toml(const ChipEntry::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    std::ostringstream quoted;
    quoted << toml::toml_formatter(toml::value(*text), toml::format_flags::allow_unicode_strings);
    return quoted.str();
  }
  return std::visit([](const auto& plain) { return fmt::format("{}", plain); }, value);
}

std::vector<std::string> words_of(std::string_view list) {
  const auto separates = [](char c) {
    return c == ' ' || c == ',' || c == '\t' || c == '\r' || c == '\n';
  };
  std::vector<std::string> words;
  for (auto end = list.begin(), begin = end;
       (begin = std::find_if_not(end, list.end(), separates)) != list.end();) {
    end = std::find_if(begin, list.end(), separates);
    words.emplace_back(begin, end);
  }
  return words;
}

}  // namespace npusim
