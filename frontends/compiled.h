#pragma once

// What npusim-cc tells its caller, as JSON on standard output.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/dialect.h"

namespace npusim::frontends {

constexpr int kCompiledVersion = 2;

/// Launch arguments of a BANG C kernel that are not parameters of its entry.
constexpr std::string_view kGridX = "__grid_x";
constexpr std::string_view kGridY = "__grid_y";
constexpr std::string_view kClusterCount = "__cluster_count";
constexpr std::string_view kClusterCores = "__cluster_cores";
/// The same of an Ascend C kernel.
constexpr std::string_view kSystemWorkspace = "__system_workspace";

/// With this macro defined, the program gets a `variable` instruction for each assignment.
constexpr std::string_view kVariablesMacro = "__NPUSIM_VARIABLES";

/// A number, an address or an array of them in a struct.
struct Member {
  std::string name{};
  /// NumPy's name of its type.
  std::string type{};
  int64_t offset = 0;
  int64_t count = 1;
};

struct Parameter {
  enum class Kind : uint8_t {
    number,
    pointer,  ///< To numbers or void, or an integer whose type says that it is a global address.
    record,   ///< A struct, or a pointer to one; the argument is its address.
  };
  /// Also that of its argument, which the program has only if it reads it.
  std::string name{};
  Kind kind = Kind::number;
  /// NumPy's name of the number's type, or that of what it points to; empty if unknown.
  std::string type{};
  bool is_const = false;
  /// Of a record; none if the source does not show them.
  std::vector<Member> members{};
  int64_t size = 0;
  /// Whether the kernel takes the record's address, in global memory.
  bool is_global = false;

  /// Of the argument, as an Ascend C launch passes it.
  [[nodiscard]] int64_t passed_bytes() const;
};

struct CompiledFunction {
  /// Empty if the kernel was only described.
  std::string assembly{};
  std::vector<Parameter> parameters{};
  /// By buffer: other addresses, at which the variables of functions that never run at the same
  /// time share memory. They are for a kernel that does not fit otherwise.
  std::map<std::string, int64_t> overlaid{};
  /// The high-level calls in it, which the headers compose in their own way.
  std::set<std::string> composed{};
};

/// The cores of each block of an Ascend C kernel.
struct Cores {
  /// Only in a mixed launch may they signal to each other.
  enum class Mixed : uint8_t { if_they_signal, no, yes };
  int cube = 0;
  int vector = 0;
  Mixed mixed = Mixed::if_they_signal;

  [[nodiscard]] bool is_cube_only() const { return cube != 0 && vector == 0; }
};

/// What an Ascend C kernel's source says of its launch.
struct BlockLaunch {
  /// None if it does not say.
  Cores cores{};
  bool may_use_cube = false;
  /// As TILING_KEY_IS spells them.
  std::vector<std::string> tiling_keys{};
};

/// A kernel that a host program may launch.
struct HostKernel {
  std::string name{};
  /// For `--program --entry=`.
  std::string symbol{};
  /// What its launches call it; unique among all files.
  std::string key{};
  /// If its qualifier gives them.
  Cores cores{};
  std::vector<Parameter> parameters{};
};

/// What `--host` makes of a file.
struct HostCode {
  std::string bitcode{};
  std::vector<HostKernel> kernels{};
};

struct CompiledKernel {
  int format_version = kCompiledVersion;
  std::string name{};
  Convention convention = Convention::function;
  /// By role.
  std::map<std::string, CompiledFunction> functions{};
  /// Names that may stand for numbers in parameters.
  std::map<std::string, int64_t> enumerators{};
  BlockLaunch launch{};
  HostCode host{};
  /// clang's.
  std::vector<std::string> warnings{};
  /// Sources and headers.
  std::vector<std::string> files_read{};
};

std::string to_text(const CompiledKernel& kernel);
/// Throws InputError if the text comes from another version of npusim-cc.
CompiledKernel parse_compiled_kernel(std::string_view text);

/// How the warning ends, where a source defines a macro that -D gives too.
std::string overridden_macro(const std::string& name);

}  // namespace npusim::frontends
