#pragma once

// The one interface to every source of programs: operators, assembly, C, Python.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "files/comparison.h"
#include "files/tensor.h"
#include "isa/chip.h"
#include "isa/errors.h"
#include "isa/program.h"

namespace npusim::sources {

/// Names and values as the user typed them, each name once.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// What starts the name of a chip's parameter, and of a C macro, among a call's parameters.
constexpr std::string_view kChipPrefix = "chip.";
constexpr std::string_view kDefinePrefix = "define.";

/// Null if there is no such name.
const std::string* find_parameter(const Parameters& parameters, std::string_view name);
void set_parameter(Parameters& parameters, std::string_view name, std::string value);
Parameters overridden(Parameters parameters, const Parameters& others);

/// A misspelt tensor or parameter. No value would make it right, so it ends a sweep at once.
class UnknownName : public InputError {
 public:
  using InputError::InputError;
};

/// Throws UnknownName, with the nearest valid name, unless `name` is valid.
void require_name(std::string_view what, std::string_view name,
                  const std::vector<std::string>& valid);
/// The same for each parameter; the message says so if it is the chip's.
void require_parameters(const Parameters& given, const std::vector<std::string>& valid,
                        const Chip& chip);

/// What is known of a tensor before the run.
struct TensorInfo : TensorHint {
  std::string name{};
  /// The caller supplies its data, so its type and shape are known.
  bool given = false;
  /// The caller asks for it after the run.
  bool wanted = false;
  /// The caller states its shape, which otherwise may be that of its expected values.
  bool is_declared = false;
  /// What the caller supplies, unless an earlier layer of a graph computes it.
  std::optional<Tensor> data{};
};

/// A change to one source line, for advice to try. TIK makes it as its user would, since it places
/// buffers and adds synchronisation by itself.
struct LineEdit {
  enum class Kind : uint8_t {
    second_buffers,  ///< The line's loop gets two sets of buffers.
    gap,             ///< `bytes` stay free before the buffer that the line declares.
    sync,            ///< `code` replaces the line's barrier or flag.
  };
  Kind kind{};
  SourceLine at{};
  int64_t bytes = 0;
  /// The words of each instruction, such as {"set_flag", "mte2", "v", "3"}.
  std::vector<std::vector<std::string>> code{};
};

/// A name that a call can set, and values for it.
struct Axis {
  std::string name{};
  std::vector<std::string> values{};
};

/// What a kernel is lowered for.
struct Target {
  const Chip& chip;
  /// If the caller named none, the kernel may lower for another, which it names in Program::chip.
  bool chip_is_named = false;
  /// Those that the caller named, in that order.
  std::vector<TensorInfo> tensors{};
  /// For tensors that have no type or shape of their own.
  TensorHint defaults{};
  /// 0: the kernel's choice.
  int cores = 0;
  Parameters parameters{};
  /// Asks for `variable` instructions, with the same values and operations but not the same cycles.
  bool with_variables = false;
  std::vector<LineEdit> edits{};

  /// Null if the caller did not name it.
  [[nodiscard]] const TensorInfo* find_tensor(std::string_view name) const;
};

/// Writes what `output` should hold from element `first` on. `inputs` are the program's input and
/// inout tensors, in the order of its buffers. Several threads may call it at once.
using Reference = std::function<void(std::span<const Tensor> inputs, std::string_view output,
                                     int64_t first, std::span<std::byte> expected)>;

/// What an operator project's host code chose, after the caller's overrides.
struct Tiling {
  uint64_t key = 0;
  int64_t blocks = 0;
  /// Without the library's part.
  int64_t workspace_bytes = 0;
  std::vector<std::string> template_arguments{};
  /// An array's value is in brackets.
  Parameters fields{};
};

/// A rank, and room for eight dimensions.
constexpr int64_t kComputedShapeWords = 9;

struct Lowered {
  /// Its tensors bind by name, and its arguments take their values from the parameters.
  std::shared_ptr<const Program> program{};
  /// The shapes of tensors for which the program declares none, or only an upper bound.
  std::vector<std::pair<std::string, Shape>> shapes{};
  /// Whether one of them follows from the default shape, even if none equals it.
  bool reads_default_shape = false;
  /// Whether a tensor is float32 only because neither the source nor the caller gives its type.
  bool assumes_type = false;
  /// Outputs whose first dimension is known only after the run, each with the output that holds it.
  /// If that is a matrix, its row k has the rank and dimensions of entry k.
  std::vector<std::pair<std::string, std::string>> counts{};
  /// Every parameter that lowering accepts, with the value in effect (may be empty). A caller's
  /// parameter that is neither here nor one of the program's arguments is refused.
  Parameters parameters{};
  /// More that it accepts, and that a result need not list.
  std::vector<std::string> other_parameters{};
  /// Null unless it is an operator project's.
  std::shared_ptr<const Tiling> tiling{};
  /// May be empty.
  Reference reference{};
  /// Equal for lowerings whose references agree on equal inputs, so that a sweep computes it once.
  std::string reference_key{};
  /// Of the reference, given the inputs. If empty, outputs must equal it.
  std::function<Tolerance(std::span<const Tensor> inputs)> tolerance{};
  /// The reference is asked for no smaller parts of an output.
  size_t reference_chunk_bytes = 0;
  std::vector<std::string> notes{};
  /// The parameters that change only the cycles, with the values worth trying. May be empty.
  std::function<std::vector<Axis>()> ranges{};

  /// Null if `shapes` has none.
  [[nodiscard]] const Shape* shape_of(std::string_view tensor) const;
  /// Those of the lowering, and the program's arguments.
  [[nodiscard]] std::vector<std::string> parameter_names() const;
};

class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// The chip when the caller names none; empty for npusim's default.
  [[nodiscard]] virtual std::string default_chip() const { return {}; }
  /// What the source says of a tensor, for reading it from a raw or text file.
  [[nodiscard]] virtual TensorHint hint(std::string_view /*tensor*/) const { return {}; }
  /// Whether it lowers alike for any type of this tensor, so that a raw file needs no hint.
  [[nodiscard]] virtual bool takes_as_bytes(std::string_view /*tensor*/) const { return false; }
  /// A sweep calls it for each point, from several threads at once. Throws InputError.
  [[nodiscard]] virtual Lowered lower(const Target& target) const = 0;

  /// Its own names for its tensors, inputs first; none if it takes any names.
  [[nodiscard]] virtual std::vector<std::string> tensor_names() const { return {}; }
  /// Its local layer for a graph, if it has one. Each argument's name is a position in this list:
  /// the address, c, h and w of each slice, inputs first; then the scratch buffer's address and
  /// size.
  [[nodiscard]] virtual std::optional<Program> local_layer(const Target& /*target*/) const {
    return std::nullopt;
  }
};

struct KernelSource {
  /// A built-in name, or one file, or the several files of a C kernel, or a project's folder.
  std::vector<std::string> files{};
  std::string entry{};
  std::vector<std::string> include_folders{};
  /// "NAME" or "NAME=VALUE".
  std::vector<std::string> defines{};
  /// More for npusim-cc.
  std::vector<std::string> compiler_options{};
  /// Whether to compile a C layer's NAME_local too.
  bool with_local_layer = false;
  /// The chip that it will first be lowered for, if that is known. BANG C's macros follow it.
  std::string likely_chip{};
  /// Opens a .py file, which only Python can.
  std::function<std::shared_ptr<const LoadedKernel>(const KernelSource&)> open_python{};
};

/// Picks by the first file's extension, and does the work that every lowering shares, such as
/// parsing or compiling. It takes no graph. Throws InputError.
std::shared_ptr<const LoadedKernel> load_kernel(const KernelSource& source);
/// For a file in one of the C dialects.
std::shared_ptr<const LoadedKernel> open_c_kernel(const KernelSource& source);
/// For the folder of an Ascend C operator project.
std::shared_ptr<const LoadedKernel> open_project(const KernelSource& source);
/// A built-in or registered operator. Throws InputError with the nearest valid name.
std::shared_ptr<const LoadedKernel> open_builtin_kernel(std::string_view name);
/// A program that is already lowered.
std::shared_ptr<const LoadedKernel> program_kernel(std::shared_ptr<const Program> program);

/// Calls note_read() for each of its files.
void note_files(const KernelSource& source);
/// For the kernels that are not compiled from C. Throws InputError.
void refuse_compiler_options(const KernelSource& source);

[[nodiscard]] bool is_python_file(std::string_view path);
[[nodiscard]] bool is_c_file(std::string_view path);
/// Any folder, unless a built-in kernel has that name.
[[nodiscard]] bool is_project_folder(const std::string& path);
[[nodiscard]] bool is_graph_file(std::string_view path);

}  // namespace npusim::sources
