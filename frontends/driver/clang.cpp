#include "frontends/driver/clang.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <fstream>

#include "frontends/compiled.h"
#include "frontends/driver/host_code.h"
#include "frontends/driver/source_text.h"
#include "frontends/ir/source_files.h"
#include "frontends/toolchain.h"
#include "isa/errors.h"

namespace npusim::frontends {
namespace {

/// Holds empty headers. It is deep, so that a name that starts with ../ stays in the folder.
constexpr const char* kMissing = "1/2/3/4/5/6/missing";
/// Removing one piece of host code may break another, and the first round sees only 20 errors.
constexpr int kMostHostCodeRounds = 4;

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code shows_below;
  std::filesystem::create_directories(path.parent_path(), shows_below);
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) {
    throw InputError("cannot write " + path.string());
  }
}

std::vector<std::string> operator+(std::vector<std::string> words,
                                   const std::vector<std::string>& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}
using Words = std::vector<std::string>;

}  // namespace

Clang::Clang(std::string_view compiler, const Dialect& dialect,
             const std::vector<std::string>& options)
    : dialect_(dialect) {
  const auto program =
      llvm::sys::findProgramByName(find_tool(header_folder().parent_path(), compiler));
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
    write_file(folder_ / "vendor" / name, "#include <" + std::string(ours) + ">\n");
  }
  // A macro such as T must not reach into our headers, so it is defined after them.
  std::string late_macros;
  std::string start;
  for (const std::string& option : options) {
    llvm::StringRef macro = option;
    if (macro.starts_with("-D")) {
      given_macros_.insert(macro.drop_front(2).split('=').first.str());
    }
    if (macro.consume_front("--start=")) {
      start = macro;
    } else if (macro.consume_front("--header=")) {
      const auto [name, path] = macro.split('=');
      std::filesystem::create_directories(folder_ / kMissing);
      write_file(folder_ / kMissing / name.str(), "#include \"" + path.str() + "\"\n");
    } else if (!dialect.prelude.empty() && macro.consume_front("-D") && !macro.starts_with("__") &&
               !macro.starts_with("NDEBUG")) {
      const auto [name, value] = macro.split('\n').first.split('=');
      late_macros += ("#define " + name + " " + (macro.contains('=') ? value : "1") + "\n").str();
    } else {
      options_.push_back(option);
    }
  }
  write_file(folder_ / "macros.h",
             "#line 1 \"the host's tiling\"\n" + start + "\n#line 1 \"-D\"\n" + late_macros);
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

bool Clang::run(std::vector<std::string> arguments) {
  const std::string opened = folder_ / "opened";
  const std::string messages = folder_ / "messages";
  std::filesystem::remove(opened);
  std::filesystem::remove(messages);
  // Before the user's folders, which may hold the vendor's own headers of the same names.
  arguments = Words{program_,
                    "-I",
                    header_folder(),
                    "-I",
                    folder_ / "vendor",
                    "-idirafter",
                    folder_ / kMissing,
                    "-O2",
                    "-fsigned-char",
                    "-U_FORTIFY_SOURCE",
                    "-Wno-everything",
                    "-Xclang",
                    "-header-include-file",
                    "-Xclang",
                    opened,
                    "-Xclang",
                    "-sys-header-deps"} +
              arguments;
  const std::vector<llvm::StringRef> words(arguments.begin(), arguments.end());
  const int status = llvm::sys::ExecuteAndWait(program_, words, {}, {{}, {}, {messages}});
  messages_ = read_file(messages);
  // It crashes after it has refused some files, such as one in UTF-16.
  if (const size_t dump = messages_.find("\nPLEASE submit"); messages_.find("error: ") < dump) {
    messages_ = messages_.substr(0, dump);
  }
  const std::string list = read_file(opened);
  for (const llvm::StringRef line : llvm::split(list, '\n')) {
    // It escapes backslashes and quotes.
    std::string path;
    for (size_t at = 0; at < line.size(); ++at) {
      path += line[at] == '\\' ? line[++at] : line[at];
    }
    if (!path.empty() && !path.starts_with(folder_.native())) {
      files_read.insert(path);
    }
  }
  return status == 0;
}

bool Clang::to_bitcode(std::vector<std::string> arguments) {
  return run(Words{"-c", "-emit-llvm", "-o", folder_ / "output.bc", "-g",
                   "-fdebug-compilation-dir=.", "-Xclang", "-fno-use-ctor-homing",
                   "-fno-discard-value-names", "-fno-builtin", "-ffp-contract=off",
                   "-fno-stack-protector",
                   // Kernels pun types and make mistakes; neither may let the optimiser drop code.
                   "-fno-strict-aliasing", "-fno-delete-null-pointer-checks", "-fno-finite-loops",
                   "-fno-strict-return", "-fno-threadsafe-statics", "-Xclang",
                   "-no-enable-noundef-analysis", "-Xclang", "-ffloat16-excess-precision=none",
                   "-Xclang", "-disable-lifetime-markers", "-Xclang", "-disable-llvm-passes",
                   // Bugs that constant folding would hide from the simulator.
                   "-Warray-bounds", "-Wdivision-by-zero", "-Wshift-count-overflow",
                   "-Winteger-overflow", "-Wuser-defined-warnings", "-Wmacro-redefined"} +
             arguments);
}

std::string Clang::bitcode_or_throw(bool succeeded) {
  if (!succeeded) {
    throw InputError(messages_);
  }
  for (const std::string& warning : find_all("^(.*: warning: .*)$", messages_)) {
    const auto [place, text] = llvm::StringRef(warning).split(": warning: ");
    const std::string macro = text.split('\'').second.split('\'').first.str();
    if (!text.ends_with("[-Wmacro-redefined]")) {
      warnings.push_back(warning);
    } else if (given_macros_.contains(macro) &&
               llvm::sys::fs::exists(place.rsplit(':').first.rsplit(':').first)) {
      warnings.push_back(place.str() + ": " + overridden_macro(macro));
    }
  }
  return folder_ / "output.bc";
}

std::vector<std::string> Clang::options_for(const std::string& source) {
  files_read.insert(source);
  Words options = options_;
  // #include "..." looks next to the source before it looks in any -I folder.
  for (const auto& [name, ours] : dialect_.headers) {
    const std::string beside = std::filesystem::path(source).replace_filename(name);
    if (llvm::sys::fs::exists(beside)) {
      options.insert(options.end(), {"-Xclang", "-remap-file", "-Xclang",
                                     beside + ";" + (folder_ / "vendor" / name).string()});
    }
  }
  return options;
}

bool Clang::add_missing_headers(const std::vector<std::string>& arguments, bool any_name) {
  const std::string messages = messages_;
  run(Words{"-M", "-MG", "-o", folder_ / "wanted"} + arguments);
  messages_ = messages;
  bool has_added = false;
  for (const std::string& name : find_all("[ ]([^ ]+)", read_file(folder_ / "wanted"))) {
    const auto path = (folder_ / kMissing / name).lexically_normal();
    const auto fallback = llvm::find_if(
        dialect_.fallbacks, [&](const auto& row) { return name.starts_with(row.vendors); });
    const bool has_ours = fallback != dialect_.fallbacks.end();
    if (path.native().starts_with(folder_.native() + '/') && path.has_extension() &&
        !llvm::sys::fs::exists(name) &&
        (any_name || has_ours || llvm::any_of(dialect_.other_headers, [&](auto start) {
           return name.starts_with(start);
         }))) {
      std::filesystem::create_directories(folder_ / kMissing);
      write_file(path, has_ours ? "#include <" + std::string(fallback->ours) + ">\n" : "");
      has_added = true;
    }
  }
  return has_added;
}

std::string Clang::gather(const std::string& source, const std::vector<std::string>& headers) {
  Words arguments = options_for(source) + Words{"-include", header_folder() / dialect_.prelude,
                                                "-include", folder_ / "macros.h"};
  for (const std::string& header : headers) {
    arguments.insert(arguments.end(), {"-include", header});
  }
  // They are the host's, and may include any of its libraries.
  if (!headers.empty()) {
    add_missing_headers(arguments + Words{"/dev/null"}, true);
  }
  arguments.insert(arguments.end(), {"--", source});
  const Words gathering =
      Words{"-E", "-frewrite-includes", "-o", folder_ / "gathered.cpp"} + arguments;
  if (!run(gathering) && !(add_missing_headers(arguments, false) && run(gathering))) {
    throw InputError(messages_);
  }
  return read_file(folder_ / "gathered.cpp");
}

std::string Clang::compile(const std::string& source) {
  return bitcode_or_throw(to_bitcode(options_for(source) + Words{"--", source}));
}

std::string Clang::compile_gathered(std::string text, bool needs_host_code) {
  const std::string path = folder_ / "gathered.cpp";
  write_file(path, text);
  const bool succeeded = to_bitcode(options_ + Words{path});
  if (succeeded || needs_host_code) {
    return bitcode_or_throw(succeeded);
  }
  const Words locating{"-fsyntax-only",
                       "-ferror-limit=0",
                       "-fno-caret-diagnostics",
                       "-Xclang",
                       "-fno-diagnostics-use-presumed-location",
                       path};
  const auto half_casts = [&] {
    return find_all(
        "([0-9]+:[0-9]+): error: .*cast from .*(_Float16.* to .*__bf16|__bf16.* to .*_Float16)",
        messages_);
  };
  if (!half_casts().empty() && !run(options_ + locating)) {
    std::set<std::pair<size_t, size_t>, std::greater<>> places;
    for (const std::string& place : half_casts()) {
      places.emplace(std::stoul(place), std::stoul(place.substr(place.find(':') + 1)));
    }
    for (const auto& [line, column] : places) {
      cast_through_float(text, line, column);
    }
    write_file(path, text);
    if (to_bitcode(options_ + Words{path})) {
      return bitcode_or_throw(true);
    }
  }
  const std::string messages = messages_;
  for (int round = 0; round < kMostHostCodeRounds; ++round) {
    // An assertion that fails only for want of host code has another error once that is gone.
    const auto errors = find_all("^(.*error: .*)$", messages_);
    const auto others = llvm::make_filter_range(errors, [](llvm::StringRef error) {
      return !error.contains("error: static assertion failed");
    });
    const std::set<size_t> lines = lines_with_errors(text, llvm::join(others, "\n"));
    if (lines.empty() || !blank_host_code(text, lines)) {
      break;
    }
    write_file(path, text);
    if (to_bitcode(options_ + Words{"-ferror-limit=0", "-fno-caret-diagnostics", path})) {
      warnings.push_back("host code that does not compile is left out, from " +
                         find_all("^(.*error: .*)$", messages).at(0));
      return bitcode_or_throw(true);
    }
  }
  throw InputError(messages);
}

std::string Clang::compile_runtime() {
  files_read.insert(header_folder() / "runtime.c");
  return bitcode_or_throw(
      to_bitcode({"-fno-math-errno", "-x", "c", "-std=gnu11", header_folder() / "runtime.c"}));
}

}  // namespace npusim::frontends
