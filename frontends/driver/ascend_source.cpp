#include "frontends/driver/ascend_source.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <set>

#include "frontends/driver/source_text.h"
#include "frontends/ir/source_files.h"

namespace npusim::frontends {
namespace {

/// The first group of each match. Only the lines that hold `word` are tried, which is much faster.
std::vector<std::string> arguments_of(const std::string& word, const std::string& pattern,
                                      std::string_view text) {
  constexpr size_t kLongestCall = 200;
  std::vector<std::string> found;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    const auto matches = find_all("^" + word + "[[:space:]]*\\([[:space:]]*" + pattern,
                                  text.substr(at, kLongestCall));
    if (!matches.empty() && std::ranges::count(found, matches[0]) == 0) {
      found.push_back(matches[0]);
    }
  }
  return found;
}

/// The number that a macro or a constant is defined as, if the text shows just one; else `name`.
std::string defined_number(const std::string& name, llvm::StringRef text) {
  std::set<std::string> numbers;
  const bool is_name = !llvm::isDigit(name[0]) &&
                       llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  for (size_t at = text.find(" " + name); is_name && at != std::string::npos;
       at = text.find(" " + name, at + 1)) {
    const llvm::StringRef rest = text.substr(at + 1 + name.size()).split('\n').first;
    for (std::string& number :
         find_all("^[[:space:]=]+([0-9][[:alnum:]]*)[[:space:]]*([;,]|//|$)", rest)) {
      numbers.insert(std::move(number));
    }
  }
  return numbers.size() == 1 ? *numbers.begin() : name;
}

}  // namespace

Dialect program_dialect(bool for_host) {
  static const std::string kTable = read_file(header_folder() / HostHeaders::kPath);
  const HostHeaders headers(kTable);
  Dialect dialect = *find_dialect(".asc");
  dialect.headers.insert(dialect.headers.end(), headers.exact.begin(), headers.exact.end());
  llvm::append_range(dialect.fallbacks, headers.fallbacks);
  dialect.macros = {"__CCE__=1", "__NPUSIM_PROGRAM=1",
                    for_host ? "__NPU_HOST__=1" : "__NPU_DEVICE__=1"};
  return dialect;
}

void prepare_ascend_source(std::string& gathered, const std::string& text, BlockLaunch& launch,
                           bool is_program) {
  blank_core_qualifiers(gathered);
  const auto mentions = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  launch.may_use_cube =
      std::ranges::any_of(std::array{"Mmad", "mad(", "Matmul", "Fixpipe", "LoadData", "load_cbuf",
                                     "::A1", "::B1", "_IS_AIC", "_CUBE__", "L0A"},
                          mentions);
  launch.tiling_keys = arguments_of("TILING_KEY_IS", "([^)]+)\\)", text);
  for (std::string& key : launch.tiling_keys) {
    key = defined_number(key, text);
  }

  // A host's header defines its structs in a namespace, and the kernel knows them without it.
  std::string start = "namespace optiling {}\n";
  for (const std::string& name : arguments_of("BEGIN_TILING_DATA_DEF", "([[:alnum:]_]+)",
                                              is_program ? "" : std::string_view(text))) {
    start += fmt::format("namespace optiling {{ struct {0}; }} using optiling::{0};\n", name);
  }
  auto registered = arguments_of("REGISTER_TILING_DEFAULT", "([^)]+)\\)", text);
  if (registered.empty()) {
    // A nested struct is registered under a name that ends in Op, and one for a key in its number.
    const auto pairs = arguments_of("REGISTER_TILING_DATA_CLASS", "([^)]+)\\)", text);
    for (const std::string& pair : llvm::reverse(pairs)) {
      if (registered.empty() || find_all("(Op|_[0-9]+)[[:space:]]*,", pair).empty()) {
        registered = {pair.substr(pair.find(',') + 1)};
      }
    }
  }
  const char* unnamed = registered.empty() ? "__npusim_no_tiling" : "__npusim_tiling";
  // Among several, a function's own REGISTER_TILING_DEFAULT decides.
  start += fmt::format("#define __NPUSIM_TILING {}\n#define __NPUSIM_HAS_SHAPES {}\n",
                       registered.size() == 1 ? registered[0] : unnamed, mentions("etShapeInfo"));
  const bool uses_layouts =
      std::ranges::any_of(std::array{"TensorTrait", "Crd2Idx", "AscendC::Layout", "AscendC::Shape<",
                                     "AscendC::MakeS", "AscendC::MakeLayout", "AscendC::MakeCoord",
                                     "AscendC::Coord"},
                          mentions) ||
      (mentions("MakeLayout(") && !mentions("struct Layout"));
  start += fmt::format("#define __NPUSIM_LAYOUTS {}\n", uses_layouts ? "inline" : "");
  start += fmt::format("#define __NPUSIM_PLACES_BUFFERS {}\n",
                       mentions("InitBufHandle") || mentions("tuple") || mentions("MakeShape"));
  gathered.insert(0, start);
}

}  // namespace npusim::frontends
