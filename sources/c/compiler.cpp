#include "sources/c/compiler.h"

#include <fmt/format.h>

#include "files/descriptor.h"
#include "files/files_read.h"
#include "files/input_file.h"
#include "isa/assembly/assembly.h"
#include "sources/arguments.h"
#include "sources/cache.h"
#include "sources/process.h"
#include "sources/unsupported.h"

namespace npusim::sources::c {
namespace {

std::string answer_of(std::vector<std::string> words) {
  // A heap of huge pages spares clang and LLVM most of their page faults.
  const Outcome outcome =
      run_process(std::move(words), {},
                  {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"});
  constexpr int kBadInput = 2;
  constexpr int kLibraryMissing = 127;
  if (outcome.status == kBadInput) {
    std::ranges::for_each(frontends::parse_compiled_kernel(outcome.output).files_read, note_read);
    throw InputError(with_reason(outcome.messages));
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
  std::vector<std::string> words{compiler_folder() + "/npusim-cc", "--entry=" + source.entry};
  words.insert(words.end(), source.compiler_options.begin(), source.compiler_options.end());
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
    require_modest_size(file);
    // clang would take such a name for an option or a file of options.
    words.push_back(file.starts_with('-') || file.starts_with('@') ? "./" + file : file);
  }

  const CacheEntry cached(words);
  const std::optional<CacheEntry::Kept> kept = cached.read();
  const std::string answer = kept ? kept->answer : answer_of(std::move(words));
  Compilation compilation{.dialect = *frontends::find_dialect(source.files[0]),
                          .kernel = frontends::parse_compiled_kernel(answer)};
  for (const auto& [role, function] : compilation.kernel.functions) {
    compilation.functions[role] = {
        function.assembly.empty() ? Program{} : assemble(function.assembly, source.files[0]),
        function.parameters};
  }
  compilation.note_files();
  if (!kept) {
    cached.write({answer, compilation.kernel.files_read});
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
  return parameter.is_global && names_workspace(parameter.name);
}

}  // namespace npusim::sources::c
