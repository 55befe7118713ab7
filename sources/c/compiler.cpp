#include "sources/c/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <boost/algorithm/string/trim.hpp>
#include <filesystem>
#include <sstream>

#include "files/descriptor.h"
#include "files/input_file.h"
#include "isa/assembly/assembly.h"

namespace npusim::sources::c {
namespace {

std::string find_compiler() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&find_compiler), &library);
  const auto folder = std::filesystem::path(library.dli_fname).parent_path();
  // A build or wheel, and an installed tree.
  for (const auto& path : {folder / "npusim-cc", folder / "npusim" / "npusim-cc"}) {
    if (access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  throw InputError(
      "C kernels need npusim-cc, which this npusim was built without: apt install clang-19 "
      "llvm-19-dev, then build it again");
}

struct Outcome {
  int status = 0;
  std::string output{};
  std::string messages{};
};

Outcome run(std::vector<std::string> words) {
  // Files in memory never fill up, as a pipe would.
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const Descriptor messages(memfd_create("messages", MFD_CLOEXEC));
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail_on_file(words[0], "start", error);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
    throw Interrupted();
  }
  const auto text_of = [](const Descriptor& file) {
    return read_text(fmt::format("/dev/fd/{}", file.get()));
  };
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), text_of(output),
          boost::trim_right_copy(text_of(messages))};
}

}  // namespace

Compilation compile(const KernelSource& source, bool with_local) {
  std::vector<std::string> words{find_compiler(), "--entry=" + source.entry};
  if (with_local) {
    words.emplace_back("--local");
  }
  for (const std::string& folder : source.include_folders) {
    words.push_back("-I" + folder);
  }
  for (const std::string& definition : source.defines) {
    words.push_back("-D" + definition);
  }
  words.emplace_back("--");
  for (const std::string& file : source.files) {
    if (access(file.c_str(), R_OK) != 0) {
      fail_on_file(file, "read");
    }
    // clang would take such a name for an option or a file of options.
    words.push_back(file.starts_with('-') || file.starts_with('@') ? "./" + file : file);
  }

  const Outcome outcome = run(std::move(words));
  constexpr int kBadInput = 2;
  constexpr int kLibraryMissing = 127;
  if (outcome.status == kBadInput) {
    throw InputError(outcome.messages);
  }
  if (outcome.status == kLibraryMissing) {
    throw InputError("C kernels need LLVM 19: apt install clang-19\n" + outcome.messages);
  }
  if (outcome.status != 0) {
    throw std::runtime_error(
        fmt::format("npusim-cc failed with status {}: {}", outcome.status, outcome.messages));
  }
  Compilation compilation{.dialect = *frontends::find_dialect(source.files[0]),
                          .kernel = frontends::parse_compiled_kernel(outcome.output)};
  for (const auto& [role, function] : compilation.kernel.functions) {
    compilation.functions[role] = {assemble(function.assembly, source.files[0]),
                                   function.parameters};
  }
  std::istringstream lines(outcome.messages);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(": warning: ") != std::string::npos) {
      compilation.warnings.push_back(line);
    }
  }
  return compilation;
}

}  // namespace npusim::sources::c
