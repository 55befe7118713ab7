// npusim-cc [--entry=NAME] [--local] [--auto-sync] [-IFOLDER] [-DMACRO] -- FILE...
// For an operator project, --start=TEXT comes before the source, and --header=NAME=PATH finds a
// header. For a file of a host program, --host gives its host code, and --program the kernel whose
// symbol is the entry. --describe gives the parameters and the launch but no assembly.
// Compiles a kernel in one of
// the C dialects and prints a CompiledKernel. npusim starts it.
//
// npusim-cc --expose-unset FILE.bc prints that bitcode of an operator's host code, rewritten.

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>

#include <iostream>

#include "frontends/driver/ascend_source.h"
#include "frontends/driver/clang.h"
#include "frontends/driver/source_text.h"
#include "frontends/ir/source_files.h"
#include "frontends/ir/unit.h"
#include "frontends/toolchain.h"
#include "frontends/translate/translate.h"
#include "isa/assembly/assembly.h"
#include "isa/errors.h"

namespace npusim::frontends {
namespace {

struct Options {
  std::string entry{};
  bool with_local = false;
  bool auto_sync = false;
  bool is_program = false;
  bool for_host = false;
  bool describes = false;
  std::vector<std::string> for_clang{};
  std::vector<std::string> files{};
};

Options parse_options(const std::vector<std::string>& words) {
  Options options;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    if (word->starts_with("--entry=")) {
      options.entry = word->substr(word->find('=') + 1);
    } else if (*word == "--local") {
      options.with_local = true;
    } else if (*word == "--program" || *word == "--host") {
      options.is_program = true;
      options.for_host = *word == "--host";
    } else if (*word == "--describe") {
      options.describes = true;
    } else if (*word == "--auto-sync") {
      options.auto_sync = true;
    } else if (word->size() > 2 &&
               (word->starts_with("-I") || word->starts_with("-D") ||
                word->starts_with("--header=") || word->starts_with("--start="))) {
      options.for_clang.push_back(*word);
    } else {
      throw InputError("npusim-cc: unknown option '" + *word + "'");
    }
  }
  if (!options.for_host) {
    // Nothing on a device unwinds, and the code for it would call for the runtime.
    options.for_clang.emplace_back("-fignore-exceptions");
  }
  options.files.assign(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  if (options.files.empty() || find_dialect(options.files[0]) == nullptr) {
    throw InputError(
        "usage: npusim-cc [--entry=NAME] [--local] [--auto-sync] [-IFOLDER] [-DMACRO] FILE...");
  }
  return options;
}

void print_error(const llvm::DiagnosticInfo* diagnostic, void* /*context*/) {
  if (diagnostic->getSeverity() == llvm::DS_Error) {
    llvm::DiagnosticPrinterRawOStream printer(llvm::errs());
    diagnostic->print(printer);
    printer << "\n";
  }
}

void link_in(llvm::Module& module, const std::string& bitcode, unsigned flags) {
  const auto file = llvm::MemoryBuffer::getFile(bitcode);
  auto part = llvm::cantFail(llvm::parseBitcodeFile(**file, module.getContext()));
  if (llvm::Linker::linkModules(module, std::move(part), flags)) {
    throw InputError("the source files do not link");
  }
}

void expose_unset(const std::string& bitcode) {
  llvm::LLVMContext context;
  const auto file = llvm::MemoryBuffer::getFile(bitcode);
  const auto module = llvm::cantFail(llvm::parseBitcodeFile(**file, context));
  expose_unset_host_variables(*module);
  llvm::WriteBitcodeToFile(*module, llvm::outs());
}

bool is_header(llvm::StringRef file) { return file.ends_with(".h") || file.ends_with(".hpp"); }

std::string compile_text(std::string text, const std::string& users_text, const Options& options,
                         Clang& clang, CompiledKernel& kernel) {
  if (kernel.convention == Convention::blocks) {
    prepare_ascend_source(text, users_text, kernel.launch, options.is_program);
  } else {
    keep_registers_in_memory(text);
  }
  const size_t arguments = options.entry.find('<');
  const auto is_named = [&](llvm::StringRef word) { return llvm::StringRef(text).contains(word); };
  if (arguments != std::string::npos &&
      llvm::all_of(llvm::split(llvm::StringRef(options.entry).take_front(arguments), "::"),
                   is_named)) {
    text += "\n#line 1 \"--entry\"\n__NPUSIM_INSTANCE(" + options.entry +
            ")  // --entry must give each of the template's arguments\n";
  }
  return clang.compile_gathered(std::move(text), options.is_program);
}

/// Returns the path of the file's bitcode.
std::string compile_file(const std::string& file, const Options& options, Clang& clang,
                         CompiledKernel& kernel) {
  if (kernel.convention == Convention::function) {
    return clang.compile(file);
  }
  std::vector<std::string> headers;
  llvm::copy_if(options.files, std::back_inserter(headers), is_header);
  // A launch may be in any included file.
  std::string text = clang.gather(file, headers);
  (options.is_program ? start_launches : blank_launches)(text);
  std::string users_text;
  for (const std::string& read : clang.files_read) {
    users_text += is_users_file(read) ? read_file(read) + '\n' : "";
  }
  std::string named = text;
  leave_out_unnamed_parts(named, users_text);
  try {
    return compile_text(std::move(named), users_text, options, clang, kernel);
  } catch (const InputError&) {
    // A macro may have pasted together a name from a part that was left out.
    if (users_text.find("##") == std::string::npos) {
      throw;
    }
  }
  return compile_text(std::move(text), users_text, options, clang, kernel);
}

/// After an error, `kernel` has only the files that were read.
void compile(const Options& options, CompiledKernel& kernel) {
  const Dialect dialect =
      options.is_program ? program_dialect(options.for_host) : *find_dialect(options.files[0]);
  Clang clang(options.is_program ? kHostCompiler : kKernelCompiler, dialect, options.for_clang);
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(print_error);
  llvm::Module module("kernel", context);
  kernel.convention = dialect.convention;
  const auto list_files = llvm::make_scope_exit(
      [&] { kernel.files_read.assign(clang.files_read.begin(), clang.files_read.end()); });
  for (const std::string& file : options.files) {
    if (!is_header(file)) {
      link_in(module, compile_file(file, options, clang, kernel), llvm::Linker::None);
    }
  }

  Unit unit{.dialect = dialect, .module = &module};
  if (options.is_program) {
    clang.files_read.insert(header_folder() / HostHeaders::kPath);
  }
  if (options.for_host) {
    kernel.host = make_host_code(unit, options.files[0]);
    return;
  }
  read_annotations(unit);
  if (options.is_program) {
    unit.instance = module.getFunction(options.entry);
  }
  try {
    choose_entries(unit, options.entry, options.with_local, kernel);
  } catch (const InputError& error) {
    // Host code that was left out may have held the only use of a template.
    clang.warnings.insert(clang.warnings.begin(), error.what());
    throw InputError(llvm::join(clang.warnings, "\n"));
  }
  keep_reachable(unit);
  read_cores(unit, kernel.launch);
  if (options.describes) {
    kernel.functions["main"] = unit.entries.at("main").compiled;
    return;
  }
  name_variables(unit);
  const bool keeps_variables =
      llvm::is_contained(options.for_clang, "-D" + std::string(kVariablesMacro));
  if (keeps_variables) {
    note_variables(unit);
  }
  if (needs_runtime(unit)) {
    link_in(module, clang.compile_runtime(), llvm::Linker::LinkOnlyNeeded);
  }
  optimize(unit);
  if (keeps_variables) {
    drop_costly_notes(unit);
  }
  keep_memory_core_from_nram_results(unit);
  for (auto& [role, entry] : unit.entries) {
    if (options.auto_sync) {
      synchronise(*entry.function, unit.dialect);
    }
    const bool returns_status = kernel.convention == Convention::layer;
    Translation translation = translate(unit, *entry.function, returns_status);
    translation.program.name = kernel.name;
    entry.compiled.assembly = print(translation.program);
    entry.compiled.overlaid = std::move(translation.overlaid);
    entry.compiled.composed = std::move(translation.composed);
    kernel.functions[role] = entry.compiled;
  }
  kernel.warnings = clang.warnings;
}

}  // namespace
}  // namespace npusim::frontends

int main(int count, char** words) {
  using namespace npusim::frontends;
  CompiledKernel kernel;
  if (count == 3 && std::string_view(words[1]) == "--expose-unset") {
    expose_unset(words[2]);
    return 0;
  }
  try {
    compile(parse_options({words + 1, words + count}), kernel);
    std::cout << to_text(kernel) << '\n';
    return 0;
  } catch (const npusim::InputError& error) {
    std::cout << to_text({.files_read = kernel.files_read}) << '\n';
    std::cerr << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 3;
  }
}
