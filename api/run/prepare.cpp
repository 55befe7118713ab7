#include "api/run/prepare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "api/run.h"
#include "files/input_file.h"
#include "files/tensor_file.h"
#include "graph/graph.h"
#include "isa/chip/parameters.h"
#include "isa/edit/addresses.h"
#include "isa/lists.h"
#include "sources/arguments.h"
#include "sources/plugins.h"

namespace npusim::api {
namespace {

/// A declared shape reshapes the data; a declared type must be theirs.
Tensor as_declared(const Tensor& data, const TensorArgument& argument) {
  const TensorHint& declared = argument.declared;
  if (declared.type.value_or(data.type()) != data.type() ||
      element_count(declared.shape.value_or(data.shape())) != data.elements()) {
    throw InputError(fmt::format("'{}' is declared as {}, but its data are {}", argument.name,
                                 format_hint(declared), format_hint(data.form())));
  }
  return declared.shape ? data.reshaped(*declared.shape) : data;
}

/// Asking for such a file's type would cost a compilation, and the lowered program tells it.
bool is_typed_late(const TensorArgument& argument, const LoadedKernel& kernel) {
  const auto* path = std::get_if<std::string>(&argument.input);
  return path != nullptr && TensorPath(*path).is_raw && !argument.declared.type &&
         !argument.declared.shape && kernel.takes_as_bytes(argument.name);
}

void retype_late_inputs(const Request& request, Prepared& prepared, SharedWork& shared) {
  const Program& program = *prepared.lowered.program;
  for (size_t i = 0; i < request.tensors.size(); ++i) {
    const TensorArgument& argument = request.tensors[i];
    if (const auto id = program.find_buffer(argument.name);
        id && is_typed_late(argument, *prepared.kernel)) {
      prepared.inputs[i] = load(argument.input, argument.name, {program.buffers[*id].type}, shared);
    }
  }
}

std::vector<std::optional<Tensor>> read_inputs(const Request& request, const LoadedKernel& kernel,
                                               SharedWork& shared) {
  std::vector<std::optional<Tensor>> inputs;
  for (const TensorArgument& argument : request.tensors) {
    const TensorHint defaults =
        sources::is_auxiliary(argument.name) ? TensorHint{request.defaults.type} : request.defaults;
    const auto read = [&](const TensorHint& kernels) {
      return load(argument.input, argument.name,
                  argument.declared.or_else(kernels).or_else(defaults), shared);
    };
    // Asking may cost a compilation. A typed file needs it only for booleans and bfloat16 bits.
    const auto* path = std::get_if<std::string>(&argument.input);
    std::optional<Tensor> data =
        path == nullptr || TensorPath(*path).is_typed ? read({}) : std::nullopt;
    const auto may_be_other = [&](DType type) {
      // Only booleans take the sign that is asked for.
      const DType other = type == DType::i8 ? DType::u8 : DType::i8;
      return type == DType::i16 || type == DType::u16 ||
             (size_of(type) == 1 && read({other})->type() == other);
    };
    if (path != nullptr && (!data || may_be_other(data->type()))) {
      data = read(is_typed_late(argument, kernel) ? TensorHint{DType::u8}
                                                  : kernel.hint(argument.name));
    }
    inputs.push_back(data ? std::optional(as_declared(*data, argument)) : std::nullopt);
  }
  return inputs;
}

/// Raw and text files say too little of themselves, and are read once the output is known.
TensorHint hint_from_expected(const TensorArgument& argument, SharedWork& shared) {
  const auto* path = std::get_if<std::string>(&argument.expected);
  if (path != nullptr && !TensorPath(*path).is_typed) {
    return {};
  }
  const std::optional<Tensor> expected = load(argument.expected, argument.name, {}, shared);
  if (!expected) {
    return {};
  }
  // NumPy's default type says nothing of the kernel.
  return expected->type() == DType::f64 ? TensorHint{.shape = expected->shape()} : expected->form();
}

/// Whether the program stores to the tensor, and only in elements of two bytes.
bool stores_halves(const Program& program, BufferId tensor) {
  const edit::DerivedAddresses own(program, Operand::address(tensor));
  std::set<int64_t> sizes;
  for (const Instruction& each : program.instructions) {
    const InstructionInfo& row = info(each.opcode);
    if (row.unit == UnitRole::dma ? own.includes(each.operands[0])
                                  : row.has(Trait::stores) && own.scalar_access(each)) {
      sizes.insert(size_of(each.type));
    }
  }
  return sizes == std::set<int64_t>{2};
}

/// A float32 reference need not mean a float32 `GM_ADDR`. Gives such outputs the input's type, and
/// returns whether there are any.
bool narrow_outputs(const Request& request, const Program& program, sources::Target& target) {
  const auto first = std::ranges::find_if(target.tensors, &sources::TensorInfo::given);
  const auto usual = first == target.tensors.end() ? target.defaults.type : first->type;
  if (program.dialect != "ascend-c" || (usual != DType::f16 && usual != DType::bf16)) {
    return false;
  }
  bool has_changed = false;
  for (size_t i = 0; i < target.tensors.size(); ++i) {
    sources::TensorInfo& tensor = target.tensors[i];
    if (const auto id = program.find_buffer(tensor.name);
        id && tensor.type == DType::f32 && !tensor.given && !request.tensors[i].declared.type &&
        stores_halves(program, *id)) {
      tensor.type = usual;
      has_changed = true;
    }
  }
  return has_changed;
}

Lowered lower_for(const Request& request, const Prepared& prepared, bool chip_is_named,
                  SharedWork& shared, bool with_variables = false) {
  sources::Target target{.chip = *prepared.chip,
                         .chip_is_named = chip_is_named,
                         .defaults = request.defaults,
                         .cores = request.cores,
                         .parameters = request.parameters,
                         .with_variables = with_variables,
                         .edits = request.edits};
  for (size_t i = 0; i < request.tensors.size(); ++i) {
    const TensorArgument& argument = request.tensors[i];
    const std::optional<Tensor>& data = prepared.inputs[i];
    const TensorHint known =
        data ? data->form() : argument.declared.or_else(hint_from_expected(argument, shared));
    target.tensors.push_back({known, argument.name, data.has_value(), argument.is_wanted(),
                              argument.declared.shape.has_value(), data});
  }
  Lowered lowered = prepared.kernel->lower(target);
  if (narrow_outputs(request, *lowered.program, target)) {
    return prepared.kernel->lower(target);
  }
  return lowered;
}

void check_names(const Request& request, const Prepared& prepared) {
  const auto names =
      mapped_if(prepared.lowered.program->buffers, &Buffer::is_tensor, &Buffer::name);
  for (const TensorArgument& argument : request.tensors) {
    sources::require_name("tensor", argument.name, names);
    if (!argument.alias.empty()) {
      sources::require_name("tensor", argument.alias, names);
    }
  }

  if (!request.shares_parameters) {
    sources::require_parameters(request.parameters, prepared.lowered.parameter_names(),
                                *prepared.chip);
  }
}

}  // namespace

std::shared_ptr<const Chip> chip_of(const Request& request, const std::string& name,
                                    SharedWork& shared) {
  return shared.chips.get(fmt::format("{}\n{}", name, request.chip_parameters), 1, [&] {
    if (name.find_first_of("./") != std::string::npos) {
      note_read(name);
    }
    auto chip = request.loaded_chip ? request.loaded_chip : shared_chip(name);
    for (const auto& [parameter, value] : request.chip_parameters) {
      chip = std::make_shared<Chip>(with_parameter(*chip, parameter, value));
    }
    return chip;
  });
}

std::shared_ptr<const Chip> shared_chip(const std::string& name_or_path) {
  static const std::vector<std::string> builtins = chip_and_bin_names();
  static Memo<std::shared_ptr<const Chip>> parsed(builtins.size());
  const auto parse = [&] { return std::make_shared<const Chip>(load_chip(name_or_path)); };
  return std::ranges::count(builtins, name_or_path) > 0 ? parsed.get(name_or_path, 1, parse)
                                                        : parse();
}

std::vector<std::string> files_read_by(const Request& request, const SharedWork& shared) {
  std::vector<std::string> paths = shared.sources_read.paths();
  for (const TensorArgument& tensor : request.tensors) {
    for (const TensorSource* source : {&tensor.input, &tensor.expected}) {
      if (const auto* path = std::get_if<std::string>(source)) {
        paths.push_back(TensorPath(*path).file);
      }
    }
  }
  return paths;
}

Tensor bytes_of(const std::string& path, SharedWork& shared) {
  const std::string file = TensorPath(path).file;
  return shared.file_bytes.get(file, 0, [&] { return read_bytes(file); });
}

std::optional<Tensor> load(const TensorSource& source, const std::string& name,
                           const TensorHint& hint, SharedWork& shared) {
  if (const auto* path = std::get_if<std::string>(&source)) {
    return shared.file_tensors.get(fmt::format("{}\n{}\n{}", format_hint(hint), *path,
                                               TensorPath(*path).is_archive ? name : ""),
                                   0, [&] {
                                     Tensor tensor =
                                         decode_tensor(bytes_of(*path, shared), *path, hint, name);
                                     load_pages(tensor);
                                     return tensor;
                                   });
  }
  const auto* tensor = std::get_if<Tensor>(&source);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

std::shared_ptr<const LoadedKernel> open_kernel(const KernelSource& source) {
  return !source.files.empty() && sources::is_graph_file(source.files.front())
             ? graph::graph_kernel(graph::read_graph(source))
             : load_kernel(source);
}

std::shared_ptr<const LoadedKernel> kernel_of(const Request& request, SharedWork& shared) {
  const FilesRead::Scope recording(shared.sources_read);
  sources::note_files(request.source);
  if (request.kernel) {
    if (!request.source.defines.empty()) {
      throw sources::UnknownName("macros apply only to a C kernel that is given by its file");
    }
    return request.kernel;
  }
  return shared.kernels.get(fmt::format("{} {}", request.source.files, request.source.defines), 1,
                            [&] {
                              KernelSource source = request.source;
                              source.likely_chip = request.chip;
                              return open_kernel(source);
                            });
}

Lowered lower_with_variables(const Request& request, const Prepared& prepared, SharedWork& shared) {
  const bool chip_is_named =
      request.loaded_chip || !request.chip.empty() || !request.chip_parameters.empty();
  return lower_for(request, prepared, chip_is_named, shared, true);
}

Prepared prepare(const Request& request, SharedWork& shared) {
  require_formulas(request);
  Prepared prepared{.kernel = kernel_of(request, shared)};
  const FilesRead::Scope recording(shared.sources_read);
  std::ranges::for_each(sources::loaded_plugins(), note_read);
  const bool chip_is_named = request.loaded_chip || !request.chip.empty();
  std::string chip = chip_is_named ? request.chip : prepared.kernel->default_chip();
  if (chip.empty()) {
    chip = kDefaultChip;
  }
  prepared.chip = chip_of(request, chip, shared);
  prepared.inputs = read_inputs(request, *prepared.kernel, shared);
  prepared.lowered = lower_for(request, prepared, chip_is_named, shared);

  const std::string chosen = prepared.lowered.program->chip;
  if (!chip_is_named && !chosen.empty() && chosen != chip && chosen != prepared.chip->name) {
    prepared.chip = chip_of(request, chosen, shared);
    if (!request.chip_parameters.empty()) {
      prepared.lowered = lower_for(request, prepared, true, shared);
    }
  }
  if (request.cores > prepared.chip->cores) {
    throw InputError(fmt::format(
        "{0} cores are more than the {1} of {2}; -p {3}cores={0} models a chip that has them",
        request.cores, prepared.chip->cores, prepared.chip->name, sources::kChipPrefix));
  }
  check_names(request, prepared);
  retype_late_inputs(request, prepared, shared);
  // Findings and reports show these lines, however the program was made.
  const Program& program = *prepared.lowered.program;
  std::vector<bool> is_noted(program.strings.size());
  for (const Instruction& instruction : program.instructions) {
    if (const StringId file = instruction.location.file; !is_noted[file]) {
      is_noted[file] = true;
      note_read(program.strings[file]);
    }
  }
  return prepared;
}

}  // namespace npusim::api
