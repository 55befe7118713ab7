#include "sources/project/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "isa/lists.h"
#include "isa/literals.h"

namespace npusim::sources::project {
namespace {

constexpr const char* kComputedShapes = "computed_shapes";

Buffer constant(const std::string& name, std::vector<std::byte> data, int64_t bytes) {
  return {.name = name,
          .role = Buffer::Role::workspace,
          .shape = Shape{bytes},
          .data = std::move(data)};
}

Buffer buffer_of(const OperatorCall& posed, const Operands& operands, const PortTensor& tensor,
                 bool fills) {
  const DType type = operands.type->stored;
  if (tensor.literal) {
    const auto bytes = at_place(fmt::format("'{}'", tensor.name),
                                [&] { return literal_bytes(*tensor.literal, type); });
    return constant(tensor.name, bytes, std::ssize(bytes));
  }
  Buffer buffer{.name = tensor.name,
                .role = Buffer::Role::output,
                .type = tensor.type == DType::i8 && type == DType::u8 ? DType::i8 : type};
  if (!operands.is_output) {
    // An operator with no outputs works in place.
    const bool is_returned =
        tensor.wanted || !posed.operands.back().is_output ||
        std::ranges::any_of(posed.operands, [&](const Operands& other) {
          return other.is_output &&
                 std::ranges::count(other.tensors, tensor.name, &PortTensor::name) != 0;
        });
    buffer.role = is_returned ? Buffer::Role::inout : Buffer::Role::input;
  } else if (fills && !operands.initial.empty()) {
    const std::vector<std::byte> one = literal_bytes(operands.initial, type);
    buffer.shape = tensor.shape;
    buffer.zeroed = operands.initial == "0";
    for (int64_t left = buffer.zeroed ? 0 : element_count(*tensor.shape); left > 0; --left) {
      buffer.data.insert(buffer.data.end(), one.begin(), one.end());
    }
  } else if (tensor.given) {
    buffer.role = Buffer::Role::inout;
  }
  return buffer;
}

/// Applies `-p tiling.FIELD=`, and lists the values in effect.
void read_fields(const std::vector<frontends::Member>& members, const Target& target,
                 Buffer& contents, Lowered& lowered, Tiling& tiling) {
  std::vector<std::byte>& data = contents.data;
  for (const frontends::Member& member : members) {
    const DType type = parse_dtype(member.type);
    const std::string parameter = "tiling." + member.name;
    const int64_t size = member.count * size_of(type);
    const auto is_inside = [&](int64_t at) {
      return at >= member.offset && at < member.offset + size;
    };
    if (const std::string* text = find_parameter(target.parameters, parameter)) {
      std::erase_if(contents.undefined, is_inside);
      std::vector<std::byte> bytes = at_place(fmt::format("parameter '{}'", parameter), [&] {
        std::vector<std::byte> given = literal_bytes(*text, type);
        if (std::ssize(given) > size) {
          throw InputError(fmt::format("it has room for {} values", member.count));
        }
        return given;
      });
      bytes.resize(size);
      data.resize(std::max(std::ssize(data), member.offset + size));
      std::ranges::copy(bytes, data.begin() + member.offset);
    }
    if (const auto first = std::ranges::find_if(contents.undefined, is_inside);
        first != contents.undefined.end()) {
      lowered.notes.push_back(
          fmt::format("{} is undefined from byte {} of 'tiling': the host code takes it from a "
                      "variable that it never sets",
                      parameter, *first));
    }
    std::vector<std::string> values;
    for (int64_t at = member.offset;
         at < member.offset + size && at + size_of(type) <= std::ssize(data); at += size_of(type)) {
      values.push_back(format_value(type, load_bits(type, &data[at])));
    }
    if (!values.empty()) {
      set_parameter(tiling.fields, member.name,
                    member.count == 1 ? values[0] : fmt::format("[{}]", fmt::join(values, ",")));
    }
    // The result lists it in its tiling, and here only if it is overridden.
    lowered.other_parameters.push_back(parameter);
  }
}

}  // namespace

void pass_arguments(const OperatorCall& posed, const HostTiling& host, const Target& target,
                    const c::Function& kernel, c::Call& call, Lowered& lowered, Tiling& tiling) {
  std::vector<std::string> names;
  std::vector<Operand> arguments;
  std::map<std::string, Operand> added;
  lowered.counts.clear();
  for (const Operands& operands : posed.operands) {
    const auto addresses = mapped(operands.tensors, [&](const PortTensor& tensor) {
      return added.contains(tensor.name)
                 ? added.at(tensor.name)
                 : added[tensor.name] =
                       call.add(buffer_of(posed, operands, tensor, host.fills_outputs));
    });
    names.push_back(operands.port.name);
    arguments.push_back(
        addresses.empty() ? Operand::immediate(0)
        : operands.port.is_list
            ? call.add_tensor_list(
                  fmt::format("{}_{}", operands.port.name, operands.is_output ? "outputs" : "list"),
                  mapped(operands.tensors, [](auto& one) { return *one.shape; }), addresses)
            : addresses[0]);
    if (operands.port.has_computed_shape) {
      lowered.counts.emplace_back(operands.port.name, kComputedShapes);
    }
  }
  if (!lowered.counts.empty()) {
    names.emplace_back("the computed shapes");
    arguments.push_back(call.add({.name = kComputedShapes,
                                  .role = Buffer::Role::output,
                                  .type = DType::u64,
                                  .shape = Shape{std::ssize(lowered.counts), kComputedShapeWords},
                                  .zeroed = true}));
  }
  names.insert(names.end(), {"workspace", "tiling"});
  if (kernel.parameters.size() != names.size()) {
    throw InputError(
        fmt::format("{} has the parameters {}, but {} passes it {}", call.program.name,
                    fmt::join(names_in(kernel.parameters, &frontends::Parameter::name), ", "),
                    posed.host.type, fmt::join(names, ", ")));
  }

  const auto add_if_read = [&](Buffer buffer) {
    arguments.push_back(call.reads(kernel.parameters[arguments.size()].name)
                            ? call.add(std::move(buffer))
                            : Operand::immediate(0));
  };
  add_if_read(constant("workspace", {}, tiling.workspace_bytes));
  if (arguments.back().kind != Operand::Kind::immediate && tiling.workspace_bytes == 0 &&
      host.workspace_bytes != 0) {
    lowered.notes.push_back(
        fmt::format("the library takes all {} bytes of the workspace; the kernel's own come after "
                    "GetLibApiWorkSpaceSize()",
                    host.workspace_bytes));
  }
  Buffer contents =
      constant("tiling", mapped(host.data, [](uint8_t byte) { return std::byte{byte}; }), 0);
  contents.undefined = host.undefined;
  const frontends::Parameter& record = kernel.parameters.back();
  read_fields(record.members.empty() ? host.members : record.members, target, contents, lowered,
              tiling);
  if (contents.data.empty() && call.reads(record.name)) {
    throw InputError(
        fmt::format("the kernel reads its tiling, but the tiling function of {} gave none; it may "
                    "lack SetDataSize",
                    posed.host.type));
  }
  // What the host left out of the kernel's struct is undefined.
  contents.shape = Shape{std::max(std::ssize(contents.data), record.size)};
  add_if_read(std::move(contents));
  for (size_t at = 0; at < arguments.size(); ++at) {
    call.pass(kernel.parameters[at].name, arguments[at]);
  }
  // The library has no more than the tiling function asked for.
  c::pass_system_workspace(call, static_cast<int64_t>(std::min<uint64_t>(
                                     host.workspace_bytes, target.chip.library_workspace_bytes)));
}

}  // namespace npusim::sources::project
