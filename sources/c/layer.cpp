// tpu-nntc's convention: NAME_global(param, param_size, in, in_num, buffer, buffer_size, out,
// out_num), and NAME_reshape with the same but for the buffer.

#include <fmt/format.h>

#include <algorithm>

#include "isa/errors.h"
#include "isa/literals.h"
#include "sim/simulate.h"
#include "sources/c/binder.h"

namespace npusim::sources::c {
namespace {

/// The layout of a tpu_tensor_t, as the compiler saw it.
class Descriptors {
 public:
  explicit Descriptors(const frontends::Parameter& array) : array_(array) {}

  [[nodiscard]] int64_t bytes(size_t count) const {
    return array_.size * static_cast<int64_t>(count);
  }

  void set(size_t tensor, std::string_view name, Operand value, int64_t index = 0) {
    items.push_back(place(tensor, name, index));
    items.back().value = value;
  }
  void describe(size_t tensor, const Buffer& buffer, int64_t vendor_type) {
    const int64_t rank = std::ssize(*buffer.shape);
    if (rank > member("shape").count) {
      throw InputError(fmt::format("'{}' has {} dimensions, but a layer takes at most {}",
                                   buffer.name, rank, member("shape").count));
    }
    set(tensor, "dtype", Operand::immediate(vendor_type));
    set(tensor, "dims", Operand::immediate(rank));
    for (int64_t axis = 0; axis < member("shape").count; ++axis) {
      const int64_t length = axis < rank ? (*buffer.shape)[axis] : 1;
      if (length > std::numeric_limits<int32_t>::max()) {
        throw InputError(fmt::format("'{}' has a dimension that an int cannot hold", buffer.name));
      }
      set(tensor, "shape", Operand::immediate(length), axis);
      set(tensor, "slice_shape", Operand::immediate(length), axis);
    }
  }
  [[nodiscard]] int64_t get(std::span<const std::byte> from, size_t tensor, std::string_view name,
                            int64_t index = 0) const {
    const Item item = place(tensor, name, index);
    return static_cast<int64_t>(load_bits(item.type, &from[item.offset]));
  }
  [[nodiscard]] const frontends::Member& member(std::string_view name) const {
    const auto found = std::ranges::find(array_.members, name, &frontends::Member::name);
    if (found == array_.members.end()) {
      throw InputError(
          fmt::format("the layer's parameter '{}' is not a tpu_tensor_t*", array_.name));
    }
    return *found;
  }

  /// Passes the array, and its length as the parameter `count`.
  void pass(Call& call, const frontends::Parameter& count, size_t tensors) const {
    call.pass(array_.name, call.add_block(array_.name, bytes(tensors), items));
    call.pass(count.name, Operand::immediate(static_cast<int64_t>(tensors)));
  }

  std::vector<Item> items{};

 private:
  [[nodiscard]] Item place(size_t tensor, std::string_view name, int64_t index) const {
    const DType type = parse_dtype(member(name).type);
    return {bytes(tensor) + member(name).offset + index * size_of(type), type};
  }

  const frontends::Parameter& array_;
};

struct Layer {
  const Compilation& compilation;
  const Target& target;
  Lowered& lowered;
  std::vector<Buffer> inputs{};
  std::vector<Buffer> outputs{};

  /// Those that the caller wants and does not give are the outputs.
  void sort_tensors();
  void infer_outputs(const Function& reshape);
  Program bind_global();
  Program bind_local();

  void pass_param(ParameterBinder& binder, const Function& function) const;
  static void pass_tensors(ParameterBinder& binder,
                           std::span<const frontends::Parameter, 2> parameters,
                           const std::vector<Buffer>& tensors, bool with_addresses);
};

void Layer::sort_tensors() {
  std::vector<TensorInfo> tensors = target.tensors;
  const auto is_output = [](const TensorInfo& tensor) { return tensor.wanted && !tensor.given; };
  if (std::ranges::all_of(tensors, is_output)) {
    tensors.insert(tensors.begin(), {{}, "x"});
  }
  if (std::ranges::none_of(tensors, is_output)) {
    const bool is_taken = std::ranges::count(tensors, "y", &TensorInfo::name) != 0;
    tensors.push_back({{}, is_taken ? "output" : "y", false, true});
  }
  for (const TensorInfo& tensor : tensors) {
    const auto shape = tensor.shape ? tensor.shape : target.defaults.shape;
    if (!is_output(tensor) && !shape) {
      throw InputError(
          fmt::format("the layer needs an input; give --in {}=FILE or --shape", tensor.name));
    }
    if (!is_output(tensor)) {
      inputs.push_back({.name = tensor.name,
                        .role = tensor.wanted ? Buffer::Role::inout : Buffer::Role::input,
                        .type = tensor.type.value_or(target.defaults.type.value_or(DType::f32)),
                        .shape = shape});
    }
  }
  for (const TensorInfo& tensor : tensors) {
    if (is_output(tensor)) {
      outputs.push_back({.name = tensor.name,
                         .role = Buffer::Role::output,
                         .type = tensor.type.value_or(inputs[0].type),
                         .shape = tensor.shape ? tensor.shape : inputs[0].shape});
    }
  }
}

void Layer::pass_param(ParameterBinder& binder, const Function& function) const {
  // NAME_global is the likelier to show the struct's members.
  frontends::Parameter record = compilation.functions.at("main").parameters[0];
  for (const auto& [role, other] : compilation.functions) {
    if (record.members.empty() && !other.parameters.empty()) {
      record = other.parameters[0];
    }
  }
  record.name = function.parameters[0].name;
  const auto [address, size] = binder.pack(record, false);
  binder.call.pass(record.name, address);
  binder.call.pass(function.parameters[1].name, Operand::immediate(size));
}

void Layer::pass_tensors(ParameterBinder& binder,
                         std::span<const frontends::Parameter, 2> parameters,
                         const std::vector<Buffer>& tensors, bool with_addresses) {
  Descriptors descriptors(parameters[0]);
  for (size_t at = 0; at < tensors.size(); ++at) {
    descriptors.describe(at, tensors[at], binder.vendor_type(tensors[at].type));
    if (with_addresses) {
      descriptors.set(at, "addr", binder.call.add(tensors[at]));
    }
  }
  descriptors.pass(binder.call, parameters[1], tensors.size());
}

void Layer::infer_outputs(const Function& reshape) {
  const std::string name = compilation.kernel.name + "_reshape";
  if (reshape.parameters.size() != 6) {
    throw InputError(name + " must take (param, param_size, in, in_num, out, out_num)");
  }
  ParameterBinder binder(compilation, reshape, target, lowered);
  pass_param(binder, reshape);
  pass_tensors(binder, std::span(reshape.parameters).subspan<2, 2>(), inputs, false);
  const Descriptors descriptors(reshape.parameters[4]);
  std::vector<std::byte> described(descriptors.bytes(outputs.size()));
  binder.call.pass(reshape.parameters[4].name,
                   binder.call.add({.name = reshape.parameters[4].name,
                                    .role = Buffer::Role::inout,
                                    .shape = Shape{std::ssize(described)}}));
  binder.call.pass(reshape.parameters[5].name, Operand::immediate(std::ssize(outputs)));
  Program& program = binder.call.program;
  program.grid.blocks = 1;
  const auto id = static_cast<BufferId>(program.buffers.size() - 1);
  const Simulation run =
      simulate(program, target.chip,
               {.bindings = {{.tensor = id, .bytes = described, .initialized = true}},
                .threads = 1,
                .instruction_limit = 100'000'000});
  for (const Finding& finding : run.findings) {
    if (finding.severity == Severity::error) {
      throw InputError(fmt::format("{}:{}: {} failed: {}", finding.site.file, finding.site.line,
                                   name, finding.message));
    }
  }

  for (size_t at = 0; at < outputs.size(); ++at) {
    const int64_t rank = descriptors.get(described, at, "dims");
    const int64_t vendor_type = descriptors.get(described, at, "dtype");
    if (rank < 1 || rank > descriptors.member("shape").count) {
      throw InputError(
          fmt::format("{} gives output {}, '{}', {} dimensions", name, at, outputs[at].name, rank));
    }
    outputs[at].shape.emplace();
    for (int64_t axis = 0; axis < rank; ++axis) {
      outputs[at].shape->push_back(descriptors.get(described, at, "shape", axis));
    }
    int type = 0;
    while (type < kDTypeCount &&
           (vendor_name(DType(type)).empty() || binder.vendor_type(DType(type)) != vendor_type)) {
      ++type;
    }
    if (type == kDTypeCount) {
      throw InputError(fmt::format("{} gives '{}' the data type {}, which npusim lacks", name,
                                   outputs[at].name, vendor_type));
    }
    outputs[at].type = DType(type);
    lowered.shapes.emplace_back(outputs[at].name, *outputs[at].shape);
  }
}

Program Layer::bind_global() {
  const Function& global = compilation.functions.at("main");
  const std::span parameters(global.parameters);
  ParameterBinder binder(compilation, global, target, lowered);
  pass_tensors(binder, parameters.subspan<2, 2>(), inputs, true);
  pass_tensors(binder, parameters.subspan<6, 2>(), outputs, true);
  pass_param(binder, global);

  const auto bytes =
      static_cast<int64_t>(parse_value(DType::u32, binder.take("buffer_size").value_or("0")));
  if (binder.call.reads(parameters[4].name)) {
    binder.call.pass(parameters[4].name, binder.call.add({.name = "buffer",
                                                          .role = Buffer::Role::workspace,
                                                          .shape = Shape{bytes}}));
  }
  binder.call.pass(parameters[5].name, Operand::immediate(bytes));
  return std::move(binder.call.program);
}

Program Layer::bind_local() {
  const Function& local = compilation.functions.at("local");
  if (local.parameters.size() != 8) {
    throw InputError(compilation.kernel.name + "_local must take what its _global takes");
  }
  ParameterBinder binder(compilation, local, target, lowered);
  Program& program = binder.call.program;
  size_t position = 0;
  const auto next_argument = [&] {
    program.arguments.push_back(
        {.name = std::to_string(position++), .reg = program.register_count++});
    return Operand::reg(program.arguments.back().reg);
  };
  for (const auto& [first, tensors] : {std::pair(2, &inputs), std::pair(6, &outputs)}) {
    Descriptors descriptors(local.parameters[first]);
    for (size_t at = 0; at < tensors->size(); ++at) {
      descriptors.describe(at, (*tensors)[at], binder.vendor_type((*tensors)[at].type));
      descriptors.set(at, "addr", next_argument());
      for (int axis = 0; axis < 4; ++axis) {
        descriptors.set(at, "slice_shape", axis == 0 ? Operand::immediate(1) : next_argument(),
                        axis);
      }
    }
    descriptors.pass(binder.call, local.parameters[first + 1], tensors->size());
  }
  pass_param(binder, local);
  for (const frontends::Parameter& scratch : std::span(local.parameters).subspan<4, 2>()) {
    const std::string name = std::to_string(position++);
    if (binder.call.reads(scratch.name)) {
      std::ranges::find(program.arguments, scratch.name, &Argument::name)->name = name;
    }
  }
  return std::move(program);
}

Layer infer_layer(const Compilation& compilation, const Target& target, Lowered& lowered) {
  Layer layer{compilation, target, lowered};
  layer.sort_tensors();
  if (compilation.functions.contains("reshape")) {
    layer.infer_outputs(compilation.functions.at("reshape"));
  }
  return layer;
}

}  // namespace

Program bind_local_layer(const Compilation& compilation, const Target& target) {
  Lowered unused;
  return infer_layer(compilation, target, unused).bind_local();
}

Program bind_layer(const Compilation& compilation, const Target& target, Lowered& lowered) {
  return infer_layer(compilation, target, lowered).bind_global();
}

}  // namespace npusim::sources::c
