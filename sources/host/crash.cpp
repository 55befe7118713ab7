#include "sources/host/crash.h"

#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "frontends/toolchain.h"

namespace npusim::sources::host {

const char* cause_of(int signal) {
  switch (signal) {
    case SIGALRM: return "did not end in time";
    case SIGFPE: return "divided an integer by zero";
    case SIGABRT: return "aborted";
    case SIGILL:
    case SIGTRAP: return "reached a trap, such as the end of a function that lacks its return";
    default: return "crashed on a null or invalid address, or overflowed its stack";
  }
}

std::string Crash::describe(std::string_view subject) const {
  constexpr size_t kMostLines = 6;
  std::string text = fmt::format("{}{} {}", stack.empty() ? "" : stack[0] + ": ", subject, cause);
  for (size_t at = 1; at < std::min(stack.size(), kMostLines); ++at) {
    text += "\n  called from " + stack[at];
  }
  return text;
}

std::optional<Crash> take_crash(std::string& messages, const Executable& program) {
  constexpr std::string_view kMark = "\nnpusim-crash ";
  const size_t at = messages.rfind(kMark);
  if (at == std::string::npos) {
    return std::nullopt;
  }
  std::istringstream report(messages.substr(at + kMark.size()));
  messages.resize(at);
  int signal = 0;
  report >> signal;
  std::vector<uint64_t> addresses;
  for (uint64_t address = 0; report >> std::hex >> address;) {
    addresses.push_back(address);
  }
  report.clear();
  std::string missing;
  report.ignore() >> missing;
  Crash crash{missing.empty()
                  ? cause_of(signal)
                  : fmt::format("called {}, which no source file defines",
                                missing.starts_with("_Z") ? boost::core::demangle(missing.c_str())
                                                          : missing)};
  for (const auto& [file, line] : users_lines(program, addresses)) {
    crash.stack.push_back(fmt::format("{}:{}", file, line));
  }
  return crash;
}

std::vector<SourceLine> users_lines(const Executable& program,
                                    std::span<const uint64_t> addresses) {
  std::vector<std::string> words{frontends::find_tool(compiler_folder(), "addr2line"), "--inlines",
                                 "-e", program.file.path(), "0"};
  for (const uint64_t address : addresses) {
    words.push_back(fmt::format("{:x}", address));
  }
  std::vector<SourceLine> lines;
  std::istringstream places(run_process(words).output);
  for (std::string place; std::getline(places, place);) {
    while (place.starts_with("./")) {
      place.erase(0, 2);
    }
    // "FILE:?" has no line, and a discriminator may follow one.
    const size_t colon = place.rfind(':');
    const SourceLine found{place.substr(0, colon),
                           static_cast<uint32_t>(std::strtoul(&place[colon + 1], nullptr, 10))};
    const bool is_users = found.line != 0 && !place.starts_with("??") &&
                          !frontends::is_system_header(place) &&
                          !place.starts_with(compiler_folder() + "/headers/");
    if (is_users && (lines.empty() || lines.back() != found)) {
      lines.push_back(found);
    }
  }
  return lines;
}

}  // namespace npusim::sources::host
