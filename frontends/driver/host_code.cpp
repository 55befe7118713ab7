#include "frontends/driver/host_code.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "frontends/driver/source_text.h"
#include "frontends/ir/source_files.h"
#include "isa/words.h"

namespace npusim::frontends {
namespace {

/// One of the user's, outside any function or class.
struct Declaration {
  /// Without comments, literals and directives.
  std::string code{};
  /// Of its characters in the text.
  std::vector<size_t> places{};
  /// Counts the line markers before it.
  size_t file = 0;
  bool is_faulty = false;
};

/// With no body after it, it is a declaration by itself, and may make a kernel.
bool is_macro(const std::string& code) {
  static const llvm::Regex kMacro(
      "^[[:space:]]*([A-Z_0-9]+[[:space:]]*\\(.*\\)|END_[A-Z_]+)[[:space:];]*$");
  return kMacro.match(code);
}

bool is_device_code(const std::string& code) {
  static const llvm::Regex kMarks("__aicore__|__global__|__mlu_|__nram__|__wram__|__NPUSIM");
  return kMarks.match(code) || is_macro(code);
}

/// Nothing if one of the faulty `lines` is not the user's.
std::optional<std::vector<Declaration>> declarations_of(const std::string& text,
                                                        const std::set<size_t>& lines) {
  const llvm::Regex opens_scope("(^|[^[:alnum:]_])(namespace[^(]*|extern[[:space:]]*)$");
  std::vector<Declaration> all;
  Declaration open;
  bool is_users = true;
  int depth = 0;
  size_t line = 1;
  for (size_t at = 0; at < text.size();) {
    // Most of the text is our headers and the system's, which stay.
    if (!is_users && text.compare(at, 2, "# ") != 0) {
      const size_t end = std::min(text.find("\n# ", at), text.size() - 1) + 1;
      const auto fault = lines.lower_bound(line);
      line += std::count(&text[at], &text[end], '\n');
      if (fault != lines.end() && *fault < line) {
        return std::nullopt;
      }
      at = end;
      continue;
    }
    if (const size_t end = skip_inert(text, at); end != at) {
      if (text[at] == '"' || text[at] == '\'') {
        llvm::append_range(open.places, llvm::seq(at, end));
      }
      if (text.compare(at, 2, "# ") == 0 && llvm::isDigit(text[at + 2])) {
        is_users = is_users_file(llvm::StringRef(text).slice(at, end).split('"').second);
        ++open.file;
      }
      line += std::count(&text[at], &text[end], '\n');
      at = end;
      continue;
    }
    const char c = text[at];
    const bool is_scope = depth == 0 && (c == '}' || (c == '{' && opens_scope.match(open.code)));
    line += c == '\n' ? 1 : 0;
    open.is_faulty |= !llvm::isSpace(c) && lines.contains(line);
    open.code += c;
    open.places.push_back(at++);
    depth += is_scope ? 0 : c == '{' ? 1 : c == '}' ? -1 : 0;
    const bool ends_macro =
        depth == 0 && c == '\n' && is_macro(open.code) &&
        text[std::min(text.find_first_not_of(" \t\r\n", at), text.size())] != '{';
    if (is_scope) {
      open = {.file = open.file};
    } else if (depth == 0 && (c == ';' || c == '}' || ends_macro)) {
      all.push_back(std::exchange(open, {.file = open.file}));
    }
  }
  return all;
}

/// The name by which device code could use it; empty for a function that only the host can call.
std::string usable_name(const std::string& code) {
  static const llvm::Regex kHead("([[:alnum:]_]+)[[:space:]]*([=({;[]|:[^:])");
  std::string outside_angles;
  int depth = 0;
  for (const char c : code) {
    depth += c == '<' ? 1 : 0;
    outside_angles += depth == 0 ? c : ' ';
    depth -= c == '>' && depth > 0 ? 1 : 0;
  }
  llvm::SmallVector<llvm::StringRef> parts;
  const bool is_usable =
      kHead.match(outside_angles, &parts) && (parts[2] != "(" || has_word(code, "constexpr"));
  return is_usable ? parts[1].str() : "";
}

/// Without a constant or a specialisation, device code may still compile, and find another of that
/// name. A plain type of the same name is more likely the host's own.
bool device_code_rests_on_a_fault(const std::vector<Declaration>& all) {
  static const llvm::Regex kPlainType("^[[:space:]]*(struct|class)[[:space:]]");
  std::vector<std::string> names;
  std::vector<const Declaration*> reached;
  for (const Declaration& each : all) {
    const bool is_device = is_device_code(each.code);
    names.push_back(is_device ? "" : usable_name(each.code));
    if (is_device) {
      reached.push_back(&each);
    }
  }
  for (size_t next = 0; next < reached.size(); ++next) {
    for (size_t at = 0; at < all.size(); ++at) {
      if (!names[at].empty() && has_word(reached[next]->code, names[at])) {
        names[at].clear();
        reached.push_back(&all[at]);
      }
    }
  }
  return llvm::any_of(reached, [](const Declaration* each) {
    return each->is_faulty && (is_device_code(each->code) || !kPlainType.match(each->code));
  });
}

}  // namespace

bool blank_host_code(std::string& text, const std::set<size_t>& lines) {
  const auto all = declarations_of(text, lines);
  if (!all || device_code_rests_on_a_fault(*all)) {
    return false;
  }
  const llvm::Regex defines_type("^[[:space:]]*(struct|class)[[:space:]]+([[:alnum:]_]+)");
  // What uses one of these would fail in the next round. Another file may have its own.
  std::vector<std::pair<size_t, std::string>> lost_types;
  for (const Declaration& each : *all) {
    const auto uses = [&](const auto& type) {
      return type.first == each.file && has_word(each.code, type.second);
    };
    if ((each.is_faulty || llvm::any_of(lost_types, uses)) && !is_device_code(each.code)) {
      if (llvm::SmallVector<llvm::StringRef> parts; defines_type.match(each.code, &parts)) {
        lost_types.emplace_back(each.file, parts[2]);
      }
      llvm::for_each(each.places, [&](size_t place) { blank(text, place, place + 1); });
    }
  }
  return true;
}

}  // namespace npusim::frontends
