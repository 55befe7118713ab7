#include "frontends/driver/clang.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <algorithm>
#include <fstream>

#include "isa/errors.h"

namespace npusim::frontends {
namespace {

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) {
    throw InputError("cannot write " + path.string());
  }
}

/// Makes host code's `kernel<<<grid, type, queue>>>(...)` a plain call, keeping each line and
/// column in place. It is never run, but must parse.
void blank_launches(std::string& text) {
  for (size_t open = text.find("<<<"); open != std::string::npos; open = text.find("<<<", ++open)) {
    const std::string_view statement =
        std::string_view(text).substr(open, text.find_first_of(";\"", open) - open);
    const size_t close = statement.find(">>>");
    const size_t next = statement.find_first_not_of("> \t\r\n\\", close);
    if (next != std::string::npos && statement[next] == '(') {
      std::replace_if(
          &text[open], &text[open + next],
          [](char c) { return c != '\n' && c != '\r' && c != '\\'; }, ' ');
    }
  }
}

}  // namespace

const std::filesystem::path& header_folder() {
  static const auto kFolder =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("headers");
  return kFolder;
}

Clang::Clang(const Dialect& dialect, std::vector<std::string> options)
    : dialect_(dialect), options_(std::move(options)) {
  const auto program = llvm::sys::findProgramByName("clang-19");
  if (!program) {
    throw InputError("C kernels need clang-19 on the PATH: apt install clang-19");
  }
  program_ = *program;
  llvm::SmallString<128> folder;
  if (const auto error = llvm::sys::fs::createUniqueDirectory("npusim-cc", folder)) {
    throw InputError("cannot make a temporary folder: " + error.message());
  }
  folder_ = folder.c_str();
  for (const auto& [name, ours] : dialect.headers) {
    write_file(folder_ / name, "#include <" + std::string(ours) + ">\n");
  }
  for (const std::string_view macro : dialect.macros) {
    options_.push_back("-D" + std::string(macro));
  }
  options_.insert(options_.end(),
                  {"-x", std::string(dialect.language), "-std=" + std::string(dialect.standard)});
}

Clang::~Clang() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Clang::run(std::vector<std::string> arguments) const {
  // Before the user's folders, which may hold the vendor's own headers of the same names.
  arguments.insert(arguments.begin(), {program_, "-I", header_folder(), "-I", folder_, "-O2",
                                       "-fsigned-char", "-U_FORTIFY_SOURCE", "-Wno-everything"});
  const std::vector<llvm::StringRef> words(arguments.begin(), arguments.end());
  if (llvm::sys::ExecuteAndWait(program_, words) != 0) {
    throw CompileFailed{};
  }
}

std::string Clang::to_bitcode(std::vector<std::string> arguments) const {
  const std::string output = folder_ / "output.bc";
  arguments.insert(
      arguments.begin(),
      {"-c", "-emit-llvm", "-o", output, "-g", "-fdebug-compilation-dir=.",
       "-fno-discard-value-names", "-fno-builtin", "-ffp-contract=off", "-fno-stack-protector",
       // Kernels pun types and make mistakes; neither may let the optimiser drop code.
       "-fno-strict-aliasing", "-fno-delete-null-pointer-checks", "-fno-finite-loops",
       "-fno-strict-return", "-fno-threadsafe-statics", "-Xclang", "-no-enable-noundef-analysis",
       "-Xclang", "-ffloat16-excess-precision=none", "-Xclang", "-disable-lifetime-markers",
       "-Xclang", "-disable-llvm-passes",
       // Bugs that constant folding would hide from the simulator.
       "-Warray-bounds", "-Wdivision-by-zero", "-Wshift-count-overflow"});
  run(arguments);
  return output;
}

std::string Clang::compile(const std::string& source, const std::string& instance) {
  std::vector<std::string> arguments = options_;
  // #include "..." looks next to the source before it looks in any -I folder.
  for (const auto& [name, ours] : dialect_.headers) {
    const std::string beside = std::filesystem::path(source).replace_filename(name);
    if (llvm::sys::fs::exists(beside)) {
      arguments.insert(arguments.end(), {"-Xclang", "-remap-file", "-Xclang",
                                         beside + ";" + (folder_ / name).string()});
    }
  }
  if (!dialect_.marks_kernels()) {
    arguments.insert(arguments.end(), {"--", source});
    return to_bitcode(arguments);
  }
  // A launch may be in any included file, so they are first gathered, with their macros intact.
  const std::string gathered = folder_ / "gathered.cpp";
  std::vector<std::string> gather = arguments;
  gather.insert(gather.end(), {"-E", "-frewrite-includes", "-include",
                               std::string(dialect_.prelude), "-o", gathered, "--", source});
  run(gather);
  std::string text = llvm::MemoryBuffer::getFile(gathered).get()->getBuffer().str();
  blank_launches(text);
  if (!instance.empty() && text.find(instance.substr(0, instance.find('<'))) != std::string::npos) {
    text += "\n#line 1 \"--entry\"\n__NPUSIM_INSTANCE(" + instance + ")\n";
  }
  write_file(gathered, text);
  arguments.push_back(gathered);
  return to_bitcode(arguments);
}

std::string Clang::compile_runtime() {
  return to_bitcode({"-fno-math-errno", "-std=gnu11", header_folder() / "runtime.c"});
}

}  // namespace npusim::frontends
