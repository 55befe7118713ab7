#include "frontends/driver/source_text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "isa/words.h"

namespace npusim::frontends {
namespace {

/// Whether the word that runs up to here starts with a digit, as in 1'024.
bool is_in_number(std::string_view text, size_t at) {
  while (at > 0 && (llvm::isAlnum(text[at - 1]) ||
                    (text[at - 1] == '\'' && at > 1 && llvm::isAlnum(text[at - 2])))) {
    --at;
  }
  return llvm::isDigit(text[at]);
}

/// Calls `visit(open, arguments)` with the places of each launch's `<<<` and of the `(` after it.
template <class Visit>
void for_each_launch(const std::string& text, Visit visit) {
  for (size_t open = text.find("<<<"); open != std::string::npos; open = text.find("<<<", ++open)) {
    size_t at = text.rfind('\n', open) + 1;
    while (at < open) {
      at = std::max(at + 1, text[at] == '#' ? at : skip_inert(text, at));
    }
    if (at != open) {
      continue;
    }
    while (at < text.size() && text[at] != ';' && text.compare(at, 3, ">>>") != 0) {
      at = std::max(at + 1, skip_inert(text, at));
    }
    const size_t next = text.find_first_not_of("> \t\r\n\\", at);
    if (next != std::string::npos && text[next] == '(') {
      visit(open, next);
    }
  }
}

/// Where the kernel's name starts, with its scopes and template arguments, if it ends before `end`.
size_t start_of_kernel(std::string_view text, size_t end) {
  constexpr std::string_view kSpace = " \t\r\n\\";
  const auto before = [&](size_t at) { return text.find_last_not_of(kSpace, at - 1) + 1; };
  size_t at = before(end);
  for (int angles = 0, brackets = 0; at > 1; --at) {
    const char c = text[at - 1];
    if (c == ')' && (at == before(end) || angles + brackets > 0)) {
      ++brackets;
    } else if (brackets > 0) {
      brackets -= c == '(' ? 1 : 0;
    } else if (c == '>' || angles > 0) {
      angles += c == '>' ? 1 : c == '<' ? -1 : 0;
    } else if (before(at) != at &&
               (text[at] == '<' || text[at] == '#' || text[before(at) - 1] == '#')) {
      // A space may stand before template arguments, or beside ##.
      at = before(at) + 1;
    } else if (!llvm::isAlnum(c) && c != '_' && c != '#' && text.substr(at - 1, 2) != "::" &&
               text.substr(at - 2, 2) != "::") {
      break;
    }
  }
  return at;
}

/// Calls `visit(line, file, number)` for each line, with the place that clang reports for it. The
/// file's name is escaped as in a literal, and a line marker itself has the number 0.
template <class Visit>
void for_each_line(llvm::StringRef text, Visit visit) {
  llvm::StringRef file;
  size_t number = 1;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    llvm::StringRef rest = line;
    const bool is_marker = (rest.consume_front("# ") || rest.consume_front("#line ")) &&
                           !rest.consumeInteger(10, number);
    if (is_marker && rest.contains('"')) {
      file = rest.split('"').second.rsplit('"').first;
    }
    visit(line, file, is_marker ? 0 : number++);
  }
}

std::string escaped(llvm::StringRef file) {
  std::string text;
  llvm::raw_string_ostream(text).write_escaped(file);
  return text;
}

}  // namespace

void blank(std::string& text, size_t begin, size_t end) {
  std::replace_if(
      &text[begin], &text[end], [](char c) { return c != '\n' && c != '\r' && c != '\\'; }, ' ');
}

size_t skip_inert(std::string_view text, size_t at) {
  const auto through = [&](char close, size_t from) {
    for (; from < text.size() && text[from] != close && text[from] != '\n'; ++from) {
      from += text[from] == '\\' ? (text.substr(from + 1, 1) == "\r" ? 2 : 1) : 0;
    }
    return std::min(from + 1, text.size());
  };
  if (text.substr(at, 2) == "/*") {
    return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
  }
  if (text.substr(at, 2) == "//" || text[at] == '#') {
    return through('\n', at);
  }
  if (text[at] == '\'' && is_in_number(text, at)) {
    return at;
  }
  return text[at] == '"' || text[at] == '\'' ? through(text[at], at + 1) : at;
}

void leave_out_unnamed_parts(std::string& gathered, std::string_view text) {
  constexpr std::string_view kStart = "\n#ifndef __NPUSIM_UNNAMED /*";
  const llvm::StringRef all = gathered;
  const llvm::StringRef options = all.split("\n#line 1 \"-D\"").second.split("\n# ").first;
  const auto leave_out = [&](size_t at) {
    std::ranges::copy(std::string_view("\n#ifdef "), &gathered[at]);
  };
  std::vector<size_t> shared;
  for (size_t at = all.find(kStart); at != std::string::npos; at = all.find(kStart, at + 1)) {
    llvm::SmallVector<llvm::StringRef> names;
    llvm::SplitString(all.slice(at + kStart.size(), all.find("*/", at)), names);
    if (names.empty()) {
      shared.push_back(at);
    } else if (llvm::any_of(names, [&](auto name) {
                 return has_word(text, name) || has_word(options, name);
               })) {
      shared.clear();
    } else {
      leave_out(at);
    }
  }
  llvm::for_each(shared, leave_out);
}

void blank_launches(std::string& text) {
  for_each_launch(text, [&](size_t open, size_t arguments) { blank(text, open, arguments); });
}

void start_launches(std::string& text) {
  for_each_launch(text, [&](size_t open, size_t arguments) {
    std::string settings;
    for (size_t at = open + 3, close = text.rfind(">>>", arguments); at < close;) {
      const size_t end = std::max(at + 1, skip_inert(text, at));
      const bool is_comment = text[at] == '/' && end > at + 1;
      const bool breaks = text[at] == '\n' || text[at] == '\r' || text[at] == '\\';
      settings += is_comment || breaks ? " " : text.substr(at, end - at);
      at = end;
    }
    size_t at = arguments + 1;
    for (int depth = 1; depth > 0;
         at = std::max(at + 1, text[at] == '#' ? at : skip_inert(text, at))) {
      // A comment may hold half a launch.
      if (at >= text.size() || text.compare(at, 2, "*/") == 0) {
        return;
      }
      depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
    }
    text.insert(at, ", __npusim_launch(" + settings + "))");
    blank(text, open, arguments);
    text.insert(start_of_kernel(text, open), "(");
  });
}

void keep_registers_in_memory(std::string& text) {
  for (size_t at = text.find(".vvr"); at != std::string::npos; at = text.find(".vvr", ++at)) {
    const size_t constraint = std::min(text.find("\"+r\"", at), text.find("\"=r\"", at));
    if (constraint < text.find(");", at)) {
      text[constraint + 2] = 'm';
    }
  }
}

void blank_core_qualifiers(std::string& text) {
  for (size_t at = text.find("aicore"); at != std::string::npos; at = text.find("aicore", ++at)) {
    const size_t open = text.find_last_not_of(" \t,host", at - 1);
    const size_t close = text.find_first_not_of(" \t,host", at + 6);
    if (text[open] == '[' && close != std::string::npos && text[close] == ']') {
      blank(text, open, close + 1);
    }
  }
}

std::set<size_t> lines_with_errors(std::string_view text, std::string_view messages) {
  std::map<size_t, std::set<std::string, std::less<>>> files_by_line;
  for (const std::string& place : find_all("^(.*:[0-9]+):[0-9]+: [a-z ]*error", messages)) {
    const auto [file, number] = llvm::StringRef(place).rsplit(':');
    files_by_line[std::strtoul(number.data(), nullptr, 10)].insert(escaped(file));
  }
  std::set<size_t> lines;
  size_t at = 0;
  for_each_line(text, [&](llvm::StringRef /*line*/, std::string_view file, size_t number) {
    ++at;
    if (files_by_line.contains(number) && files_by_line[number].contains(file)) {
      lines.insert(at);
    }
  });
  return lines;
}

void cast_through_float(std::string& text, size_t line, size_t column) {
  size_t at = 0;
  for (; line > 1; --line) {
    at = text.find('\n', at) + 1;
  }
  at += column - 1;
  static const llvm::Regex kCast(
      "^(static_cast *<([^(]+)> *|([[:alnum:]_:]+) *)\\(|^\\(([^()]+)\\)");
  llvm::SmallVector<llvm::StringRef> parts;
  if (kCast.match(llvm::StringRef(text).slice(at, text.find('\n', at)), &parts)) {
    const std::string type = (parts[2] + parts[3] + parts[4]).str();
    text.replace(at, parts[4].empty() ? parts[1].size() : parts[0].size(),
                 "(" + type + ")(__npusim_by_float<" + type + ">)");
  }
}

std::vector<std::string> find_all(std::string_view pattern, std::string_view text) {
  const llvm::Regex expression(pattern, llvm::Regex::Newline);
  std::vector<std::string> found;
  llvm::SmallVector<llvm::StringRef> groups;
  while (expression.match(text, &groups)) {
    found.push_back(groups[1].str());
    text.remove_prefix(groups[0].end() - text.data());
  }
  return found;
}

}  // namespace npusim::frontends
