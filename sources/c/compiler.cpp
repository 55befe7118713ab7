#include "sources/c/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <filesystem>

#include "files/descriptor.h"
#include "files/files_read.h"
#include "files/input_file.h"
#include "isa/assembly/assembly.h"
#include "sources/c/cache.h"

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

std::string answer_of(std::vector<std::string> words) {
  const Outcome outcome = run(std::move(words));
  constexpr int kBadInput = 2;
  constexpr int kLibraryMissing = 127;
  if (outcome.status == kBadInput) {
    std::ranges::for_each(frontends::parse_compiled_kernel(outcome.output).files_read, note_read);
    throw InputError(outcome.messages);
  }
  if (outcome.status == kLibraryMissing) {
    throw InputError("C kernels need LLVM 19: apt install clang-19\n" + outcome.messages);
  }
  if (outcome.status != 0) {
    throw std::runtime_error(
        fmt::format("npusim-cc failed with status {}: {}", outcome.status, outcome.messages));
  }
  return outcome.output;
}

}  // namespace

Compilation compile(const KernelSource& source, bool auto_sync) {
  std::vector<std::string> words{find_compiler(), "--entry=" + source.entry};
  if (source.with_local_layer) {
    words.emplace_back("--local");
  }
  if (auto_sync) {
    words.emplace_back("--auto-sync");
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

  const CacheEntry cached(words);
  const std::optional<std::string> kept = cached.read();
  const std::string answer = kept ? *kept : answer_of(std::move(words));
  Compilation compilation{.dialect = *frontends::find_dialect(source.files[0]),
                          .kernel = frontends::parse_compiled_kernel(answer)};
  for (const auto& [role, function] : compilation.kernel.functions) {
    compilation.functions[role] = {assemble(function.assembly, source.files[0]),
                                   function.parameters};
  }
  compilation.note_files();
  if (!kept) {
    cached.write(answer, compilation.kernel.files_read);
  }
  return compilation;
}

void Compilation::note_files() const { std::ranges::for_each(kernel.files_read, note_read); }

TensorHint Compilation::hint(std::string_view tensor) const {
  const auto& parameters = entry().parameters;
  const auto found = std::ranges::find(parameters, tensor, &frontends::Parameter::name);
  if (found != parameters.end() && found->kind == frontends::Parameter::Kind::record) {
    return {DType::u8};
  }
  if (found == parameters.end() || found->kind != frontends::Parameter::Kind::pointer ||
      found->type.empty()) {
    return {};
  }
  return {parse_dtype(found->type)};
}

std::vector<std::string> Compilation::tensor_names() const {
  std::vector<std::string> names;
  for (const frontends::Parameter& parameter : entry().parameters) {
    if (kernel.convention != frontends::Convention::layer &&
        parameter.kind == frontends::Parameter::Kind::pointer && !is_workspace(parameter)) {
      names.push_back(parameter.name);
    }
  }
  return names;
}

bool is_workspace(const frontends::Parameter& parameter) {
  return parameter.is_global && boost::icontains(parameter.name, "workspace");
}

}  // namespace npusim::sources::c
