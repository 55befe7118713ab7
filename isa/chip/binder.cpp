#include "isa/chip/binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace npusim {

Section::Section(ChipBinder& binder, std::string_view name) : binder_(&binder) {
  binder.enter(name);
}

int64_t Section::whole(std::string_view key, int64_t fallback, const Quantity& quantity,
                       std::string_view summary) const {
  if (binder_ != nullptr) {
    binder_->declare(key, fallback, quantity, summary);
  }
  return fallback;
}

double Section::real(std::string_view key, double fallback, const Quantity& quantity,
                     std::string_view summary) const {
  if (binder_ != nullptr) {
    binder_->declare(key, fallback, quantity, summary);
  }
  return fallback;
}

ChipBinder::ChipBinder(const ChipDefinition& definition, std::vector<ChipParameter>* listing)
    : definition_(definition), listing_(listing), taken_(definition.entries.size()) {
  for (size_t i = 0; i < definition.entries.size(); ++i) {
    positions_[definition.entries[i].name] = i;
  }
}

std::vector<std::string> ChipBinder::sections(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const ChipEntry& entry : definition_.entries) {
    const size_t start = prefix.size() + 1;
    const size_t end = entry.name.find('.', start);
    // Only a file can add a section, so that a slip in an override is not taken for a new one.
    const bool may_add = !entry.file.empty() || entry.replaces;
    if (may_add && end != std::string::npos && entry.name.starts_with(prefix) &&
        entry.name[start - 1] == '.') {
      std::string name = entry.name.substr(start, end - start);
      if (std::ranges::find(names, name) == names.end()) {
        names.push_back(std::move(name));
      }
    }
  }
  return names;
}

std::string ChipBinder::full_name(std::string_view key) const {
  std::string name;
  name.reserve(section_.size() + 1 + key.size());
  name.append(section_).append(section_.empty() ? 0 : 1, '.').append(key);
  return name;
}

const ChipEntry* ChipBinder::find(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &definition_.entries[found->second];
}

const ChipEntry* ChipBinder::take(std::string_view key) {
  const ChipEntry* entry = find(declared_.emplace_back(full_name(key)));
  if (entry != nullptr) {
    taken_[entry - definition_.entries.data()] = true;
  }
  return entry;
}

template <class Value>
void ChipBinder::list(const ChipEntry* entry, const Value& value, std::string_view unit,
                      std::string_view summary) {
  if (listing_ != nullptr) {
    listing_->push_back({declared_.back(), fmt::format("{}", value), std::string(unit),
                         std::string(summary), entry != nullptr ? entry->origin : Origin::assumed,
                         entry != nullptr ? entry->source : "default"});
  }
}

double ChipBinder::number(std::string_view key, double value, bool is_whole,
                          const Quantity& quantity, std::string_view summary) {
  const ChipEntry* entry = take(key);
  if (entry != nullptr) {
    const auto* whole = std::get_if<int64_t>(&entry->value);
    const auto* real = std::get_if<double>(&entry->value);
    if (whole == nullptr && real == nullptr) {
      fail(key, fmt::format("must be a number, not {}", to_toml(entry->value)));
    }
    value = whole != nullptr ? static_cast<double>(*whole) : *real;
    if (!(value >= quantity.least && value <= quantity.most)) {
      fail(key, fmt::format("{} is outside the range {} to {}{}{}", to_toml(entry->value),
                            quantity.least, quantity.most, quantity.unit.empty() ? "" : " ",
                            quantity.unit));
    }
    if (is_whole && value != std::floor(value)) {
      fail(key, fmt::format("must be a whole number, not {}", value));
    }
    if (quantity.power_of_two && std::popcount(static_cast<uint64_t>(value)) > 1) {
      fail(key, fmt::format("must be a power of two, not {}", value));
    }
  }
  list(entry, value, quantity.unit, summary);
  return value;
}

template <class Value>
void ChipBinder::declare_plain(std::string_view key, Value& field, std::string_view sort,
                               std::string_view summary) {
  const ChipEntry* entry = take(key);
  if (entry != nullptr && !std::holds_alternative<Value>(entry->value)) {
    fail(key, fmt::format("must be {}, not {}", sort, to_toml(entry->value)));
  }
  field = entry != nullptr ? std::get<Value>(entry->value) : field;
  list(entry, field, "", summary);
}

void ChipBinder::declare(std::string_view key, bool& field, std::string_view summary) {
  declare_plain(key, field, "true or false", summary);
}

void ChipBinder::declare(std::string_view key, std::string& field, std::string_view summary) {
  declare_plain(key, field, "text", summary);
}

void ChipBinder::require(bool holds, std::initializer_list<std::string_view> keys,
                         std::string_view rule) const {
  if (!holds) {
    const auto* blamed = std::ranges::find_if(keys, [&](std::string_view key) {
      const ChipEntry* entry = find(full_name(key));
      return entry != nullptr && !entry->is_builtin;
    });
    fail(blamed == keys.end() ? *keys.begin() : *blamed, rule);
  }
}

void ChipBinder::fail(std::string_view key, std::string_view cause) const {
  const std::string name = full_name(key);
  const ChipEntry* entry = find(name);
  const bool has_place = entry != nullptr && !entry->is_builtin;
  throw InputError(
      fmt::format("{}{}: {}", has_place ? entry->place() : definition_.file + ": ", name, cause));
}

void ChipBinder::fail_section(std::string_view what, std::string_view name,
                              const std::vector<std::string>& known, std::string_view needs) const {
  const auto first = std::ranges::find_if(definition_.entries, [&](const ChipEntry& entry) {
    return entry.name.starts_with(section_ + ".");
  });
  throw InputError(fmt::format("{}{}; a new one needs {}", first->place(),
                               unknown_name(what, name, known), needs));
}

void ChipBinder::refuse_unknown() const {
  const auto unknown = std::ranges::find(taken_, false);
  if (unknown != taken_.end()) {
    const ChipEntry& entry = definition_.entries[unknown - taken_.begin()];
    std::vector<std::string> valid = declared_;
    valid.insert(valid.end(), {"extends", "format_version"});
    throw InputError(entry.place() + unknown_name("chip parameter", entry.name, valid));
  }
}

}  // namespace npusim
