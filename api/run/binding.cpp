#include "api/run/binding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "files/tensor.h"
#include "isa/errors.h"
#include "isa/literals.h"

namespace npusim::api {
namespace {

const TensorArgument kNothingSaid{};

class TensorBinder {
 public:
  TensorBinder(const Request& request, const Prepared& prepared, SharedWork& shared)
      : request_(request),
        prepared_(prepared),
        program_(*prepared.lowered.program),
        shared_(shared) {}

  const Bound& find_shapes() {
    bound_.tensors.resize(program_.buffers.size());
    for_each_tensor(&TensorBinder::take_request);
    for_each_tensor(&TensorBinder::find_shape);
    for_each_tensor(&TensorBinder::check_shape);
    check_defaults_apply();
    return bound_;
  }

  Bound bind() && {
    find_shapes();
    for_each_tensor(&TensorBinder::read_expected);
    for_each_tensor(&TensorBinder::fill_missing_input);
    for_each_tensor(&TensorBinder::give_memory);
    return std::move(bound_);
  }

 private:
  void for_each_tensor(void (TensorBinder::*step)(const Buffer&, BoundTensor&)) {
    for (size_t id = 0; id < program_.buffers.size(); ++id) {
      if (program_.buffers[id].is_tensor()) {
        (this->*step)(program_.buffers[id], bound_.tensors[id]);
        request_.launch.poll_if_set();
      }
    }
  }

  void take_request(const Buffer& buffer, BoundTensor& tensor) {
    const auto said = std::ranges::find(request_.tensors, buffer.name, &TensorArgument::name);
    tensor.argument = said == request_.tensors.end() ? &kNothingSaid : &*said;
    if (said != request_.tensors.end()) {
      tensor.before = prepared_.inputs[static_cast<size_t>(said - request_.tensors.begin())];
    }
    const TensorArgument& argument = *tensor.argument;
    if (argument.is_wanted() && !is_returned(buffer.role)) {
      throw InputError(fmt::format("'{}' is not an output of the kernel", buffer.name));
    }
    if (tensor.before && (buffer.role == Buffer::Role::workspace || !argument.alias.empty())) {
      throw InputError(fmt::format("'{}' is {}, so it takes no data", buffer.name,
                                   argument.alias.empty() ? "a workspace" : "an alias"));
    }
    const auto type = tensor.before ? tensor.before->type() : argument.declared.type;
    if (type && *type != buffer.type) {
      throw InputError(fmt::format("'{}' is {} in the kernel, but is given as {}", buffer.name,
                                   name_of(buffer.type), name_of(*type)));
    }

    const Shape* lowered = prepared_.lowered.shape_of(buffer.name);
    if (tensor.before) {
      tensor.shape = tensor.before->shape();
    } else if (argument.declared.shape) {
      tensor.shape = argument.declared.shape;
    } else {
      tensor.shape = lowered != nullptr ? *lowered : own_shape(buffer);
    }
    if (lowered != nullptr) {
      require_same_size(buffer, *tensor.shape, *lowered);
    }
  }

  /// A kernel for any shape declares the largest that it can, and leaves the real one to the
  /// caller.
  [[nodiscard]] std::optional<Shape> own_shape(const Buffer& buffer) const {
    constexpr int64_t kPlaceholderElements = (int64_t{1} << 30) - 1;
    const bool is_placeholder = buffer.shape && buffer.role != Buffer::Role::workspace &&
                                element_count(*buffer.shape) >= kPlaceholderElements;
    return is_placeholder && request_.defaults.shape ? request_.defaults.shape : buffer.shape;
  }

  /// Tensors that are declared alike share whichever shape one of them has.
  void find_shape(const Buffer& buffer, BoundTensor& tensor) {
    for (size_t id = 0; id < program_.buffers.size() && !tensor.shape; ++id) {
      if (&model_of(program_.buffers[id]) == &model_of(buffer)) {
        tensor.shape = bound_.tensors[id].shape;
      }
    }
    if (!tensor.shape && !tensor.argument->alias.empty()) {
      tensor.shape = bound_.tensors[*program_.find_buffer(tensor.argument->alias)].shape;
    }
    if (!tensor.shape) {
      tensor.shape = request_.defaults.shape;
    }
    if (!tensor.shape && tensor.argument->has_expected()) {
      tensor.shape = load(tensor.argument->expected, buffer.name, {buffer.type}, shared_)->shape();
    }
    if (!tensor.shape) {
      throw InputError(fmt::format(
          "the kernel does not say what shape '{0}' has; give {2}--shape or --tensor {0}={1}:SHAPE",
          buffer.name, name_of(buffer.type),
          is_supplied(buffer.role) ? fmt::format("--in {}=FILE, ", buffer.name) : ""));
    }
  }

  [[nodiscard]] const Buffer& model_of(const Buffer& buffer) const {
    const Buffer* model = &buffer;
    for (size_t steps = 0; !model->shape && model->like && steps < program_.buffers.size();
         ++steps) {
      model = &program_.buffers[*model->like];
    }
    return *model;
  }

  static void require_same_size(const Buffer& buffer, const Shape& given, const Shape& needed) {
    if (element_count(given) != element_count(needed)) {
      throw InputError(fmt::format("'{}' has shape {}, but the kernel needs {}", buffer.name,
                                   format_shape(given), format_shape(needed)));
    }
  }

  void check_shape(const Buffer& buffer, BoundTensor& tensor) {
    if (buffer.shape && element_count(*tensor.shape) > element_count(*buffer.shape)) {
      require_same_size(buffer, *tensor.shape, *buffer.shape);
    }
    if (!buffer.shape && buffer.like) {
      require_same_size(buffer, *tensor.shape, *bound_.tensors[*buffer.like].shape);
    }
    tensor_bytes(buffer.type, *tensor.shape);
  }

  /// A shape or type that no tensor takes would be silently ignored.
  void check_defaults_apply() const {
    const TensorHint& defaults = request_.defaults;
    bool type_applies = !defaults.type;
    bool shape_applies = !defaults.shape || prepared_.lowered.reads_default_shape;
    std::vector<std::string> actual;
    for (size_t id = 0; id < program_.buffers.size(); ++id) {
      const Buffer& buffer = program_.buffers[id];
      if (const auto& shape = bound_.tensors[id].shape) {
        type_applies = type_applies || buffer.type == defaults.type;
        shape_applies = shape_applies || element_count(*shape) == element_count(*defaults.shape);
        if (!type_applies || !shape_applies) {
          actual.push_back(
              fmt::format("'{}' is {}", buffer.name, format_hint({buffer.type, shape})));
        }
      }
    }
    if (!type_applies || !shape_applies) {
      throw InputError(
          fmt::format("{} applies to no tensor, since the kernel or the data decide: {}",
                      type_applies ? "shape " + format_shape(*defaults.shape)
                                   : fmt::format("dtype {}", name_of(*defaults.type)),
                      actual.empty() ? "there are none" : fmt::to_string(fmt::join(actual, ", "))));
    }
  }

  void read_expected(const Buffer& buffer, BoundTensor& tensor) {
    const TensorHint needed{buffer.type, tensor.shape};
    const bool is_counted = find_parameter(prepared_.lowered.counts, buffer.name) != nullptr;
    tensor.expected = load(tensor.argument->expected, buffer.name,
                           is_counted ? TensorHint{buffer.type} : needed, shared_);
    if (tensor.expected &&
        (!can_compare(buffer.type, tensor.expected->type()) ||
         (!is_counted && tensor.expected->elements() != element_count(*tensor.shape)))) {
      const auto* path = std::get_if<std::string>(&tensor.argument->expected);
      throw InputError(fmt::format("'{}' is {}, but {} is {}", buffer.name, format_hint(needed),
                                   path != nullptr ? *path : "its expected tensor",
                                   format_hint(tensor.expected->form())));
    }
  }

  void fill_missing_input(const Buffer& buffer, BoundTensor& tensor) {
    if (!is_supplied(buffer.role) || tensor.before || tensor.argument->is_wanted()) {
      return;
    }
    const std::string form = format_hint({buffer.type, tensor.shape});
    // Next to real data, an input that is left out is more likely forgotten than meant as noise.
    if (!tensor.argument->declared.shape &&
        std::ranges::any_of(request_.tensors, &TensorArgument::has_input)) {
      throw InputError(fmt::format(
          "input '{0}' is missing; give --in {0}=FILE, or --tensor {0}={1}:{2} for random data",
          buffer.name, name_of(buffer.type), format_shape(*tensor.shape)));
    }
    tensor.is_random = true;
    tensor.before = shared_.tensors.get(
        fmt::format("random {} {} {}", form, request_.seed, buffer.name),
        static_cast<size_t>(tensor_bytes(buffer.type, *tensor.shape)),
        [&] { return random_tensor(buffer.type, *tensor.shape, request_.seed, buffer.name); });
  }

  void give_memory(const Buffer& buffer, BoundTensor& tensor) {
    if (buffer.role == Buffer::Role::workspace && buffer.shape) {
      return;
    }
    if (tensor.before) {
      tensor.memory = buffer.role == Buffer::Role::input ? *tensor.before : tensor.before->clone();
    } else {
      tensor.memory = Tensor(buffer.type, *tensor.shape);
    }
    Binding binding{.tensor = static_cast<BufferId>(&buffer - program_.buffers.data()),
                    .bytes = tensor.memory->bytes(),
                    .initialized = tensor.before.has_value()};
    if (tensor.before) {
      binding.original = tensor.before->bytes();
    }
    if (!tensor.argument->alias.empty()) {
      share_input(buffer, tensor.argument->alias, binding);
    }
    bound_.bindings.push_back(binding);
  }

  void share_input(const Buffer& output, const std::string& input_name, Binding& binding) const {
    const BufferId input = *program_.find_buffer(input_name);
    if (program_.buffers[input].role != Buffer::Role::input) {
      throw InputError(fmt::format("'{}' cannot share the memory of '{}', which is not an input",
                                   output.name, input_name));
    }
    if (std::ranges::count(request_.tensors, input_name, &TensorArgument::alias) > 1) {
      throw InputError(fmt::format("only one output can share the memory of '{}'", input_name));
    }
    const std::span<const std::byte> contents = bound_.tensors[input].before->bytes();
    if (contents.size() != binding.bytes.size()) {
      throw InputError(fmt::format("'{}' ({} B) cannot share the memory of '{}' ({} B)",
                                   output.name, binding.bytes.size(), input_name, contents.size()));
    }
    std::ranges::copy(contents, binding.bytes.begin());
    binding.alias = input;
    binding.original = contents;
    binding.initialized = true;
  }

  const Request& request_;
  const Prepared& prepared_;
  const Program& program_;
  SharedWork& shared_;
  Bound bound_;
};

}  // namespace

Tensor output_of(const Lowered& lowered, const Bound& bound, BufferId output) {
  const Tensor& whole = *bound.tensors[output].memory;
  const std::string* count = find_parameter(lowered.counts, lowered.program->buffers[output].name);
  if (count == nullptr || whole.shape().empty()) {
    return whole;
  }
  const Tensor& rows = *bound.tensors[lowered.program->find_buffer(*count).value()].memory;
  if (rows.shape().size() == 2) {
    const auto entry = std::ranges::find(lowered.counts, lowered.program->buffers[output].name,
                                         &Parameters::value_type::first);
    const auto words =
        rows.as<int64_t>().subspan((entry - lowered.counts.begin()) * sources::kComputedShapeWords);
    // The rank's higher bits are flags.
    const auto dimensions =
        words.subspan(1, std::min(words[0] & UINT8_MAX, sources::kComputedShapeWords - 1));
    double elements = 1;
    for (const int64_t size : dimensions) {
      elements *= static_cast<double>(static_cast<uint64_t>(size));
    }
    const Shape shape(dimensions.begin(), dimensions.end());
    if (elements > static_cast<double>(whole.elements())) {
      throw InputError(fmt::format(
          "the kernel computes shape {0} for '{1}', which has room for {2}; --tensor sets that",
          format_shape(shape), entry->first, format_shape(whole.shape())));
    }
    return whole.view(whole.type(), shape);
  }
  Shape shape = whole.shape();
  shape[0] = std::clamp<int64_t>(static_cast<int64_t>(rows.bits_at(0)), 0, shape[0]);
  return whole.view(whole.type(), shape);
}

Bound shape_tensors(const Request& request, const Prepared& prepared, SharedWork& shared) {
  return TensorBinder(request, prepared, shared).find_shapes();
}

Bound bind_tensors(const Request& request, const Prepared& prepared, SharedWork& shared) {
  return TensorBinder(request, prepared, shared).bind();
}

}  // namespace npusim::api
