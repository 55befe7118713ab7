#include "sources/project/operands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "files/comparison.h"
#include "files/input_file.h"
#include "isa/lists.h"
#include "isa/literals.h"
#include "sources/host/platform.h"

namespace npusim::sources::project {
namespace {

using c::AscendType;
using c::kFormatNd;
using Types = std::vector<const AscendType*>;
using Names = std::vector<std::string>;

constexpr size_t kMostHostRank = 25;

/// npusim's word for it, or else the graph engine's.
std::string word_for(const AscendType* type) {
  return type - c::ascend_types().data() < kDTypeCount ? std::string(name_of(type->stored))
                                                       : lower_case(type->name.substr(3));
}

/// Booleans may come with either sign.
bool is_stored_as(const AscendType& type, DType stored) {
  return type.stored == stored || (type.name == "DT_BOOL" && stored == DType::i8);
}

/// Between the shape of the stored tensor and that of its elements, which differ in the last
/// dimension if these are packed or complex.
Shape rescaled(Shape shape, const AscendType& type, bool to_stored) {
  const int64_t stored_bits = 8 * size_of(type.stored);
  if (type.bits > stored_bits && to_stored) {
    shape.push_back(2);
  } else if (type.bits > stored_bits) {
    if (shape.empty() || shape.back() != 2) {
      throw InputError(fmt::format("{} is given as {} with a last dimension of 2", word_for(&type),
                                   name_of(type.stored)));
    }
    shape.pop_back();
  } else if (type.bits != 0 && !shape.empty()) {
    const int64_t packed = stored_bits / type.bits;
    shape.back() = to_stored ? (shape.back() + packed - 1) / packed : shape.back() * packed;
  }
  return shape;
}

class Poser {
 public:
  Poser(const Definition& definition, const HostProgram& program, const Target& target,
        Lowered& lowered)
      : definition_(definition), program_(program), target_(target), lowered_(lowered) {}

  OperatorCall pose(const Ports& ports) && {
    for (const auto* side : {&ports.inputs, &ports.outputs}) {
      for (const Port& port : *side) {
        call_.operands.push_back({port, side == &ports.outputs});
      }
    }
    for (const size_t input : definition_.reads) {
      if (input < ports.inputs.size()) {
        call_.operands[input].port.is_read = call_.operands[input].port.needs_values = true;
      }
    }
    call_.host = {.type = definition_.type,
                  .platform = host::platform_variable(target_.chip, target_.cores),
                  .seconds = kHostSeconds};
    if (const auto text = take("host_seconds")) {
      call_.host.seconds = parse_count("host_seconds", *text, 1, INT32_MAX);
    }
    for (Operands& operands : call_.operands) {
      find_tensors(operands);
    }
    check_names();
    std::ranges::transform(definition_.attributes, back_inserter(call_.host.attributes),
                           [&](const Attribute& one) { return value_of(one); });
    shape_inputs();
    choose_types();
    shape_outputs();
    describe_tensors();
    return std::move(call_);
  }

 private:
  /// Accepts a parameter if the caller gave it.
  std::optional<std::string> take(const std::string& name) {
    for (const std::string& spelling : {"arg." + name, name}) {
      if (const std::string* text = find_parameter(target_.parameters, spelling)) {
        set_parameter(lowered_.parameters, spelling, *text);
        return *text;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] PortTensor tensor(const std::string& name) const {
    return {target_.find_tensor(name) != nullptr ? *target_.find_tensor(name)
                                                 : TensorInfo{{}, name}};
  }
  /// Null if there is none.
  [[nodiscard]] const Operands* input(const std::string& name) const {
    const auto found = std::ranges::find_if(
        call_.operands, [&](auto& one) { return !one.is_output && one.port.name == name; });
    return found == call_.operands.end() ? nullptr : &*found;
  }
  [[nodiscard]] const Operands* first_list() const {
    const auto found = std::ranges::find_if(
        call_.operands, [](auto& one) { return one.port.is_list && !one.tensors.empty(); });
    return found == call_.operands.end() ? nullptr : &*found;
  }

  void find_tensors(Operands& operands) {
    const Port& port = operands.port;
    std::vector<PortTensor>& tensors = operands.tensors;
    if (operands.is_output && input(port.name) != nullptr) {
      tensors = input(port.name)->tensors;
    } else if (port.is_list) {
      tensors = mapped(members_of(operands), [&](auto& name) { return tensor(name); });
    } else if (const auto text = operands.is_output || target_.find_tensor(port.name) != nullptr
                                     ? std::nullopt
                                     : take(port.name)) {
      tensors = {{{{}, port.name}, *text}};
      tensors[0].shape = Shape{std::ssize(split_list(*text))};
    } else if (!port.is_optional || operands.is_output ||
               target_.find_tensor(port.name) != nullptr) {
      tensors = {tensor(port.name)};
    }
  }

  /// As `-p` lists them, or else NAME.0, NAME.1 and so on, or else NAME alone.
  Names members_of(const Operands& list) {
    const std::string& name = list.port.name;
    if (const auto text = take(name)) {
      return text->empty() ? Names{} : split_list(*text);
    }
    if (target_.find_tensor(name) != nullptr) {
      return {name};
    }
    const auto member = [&](size_t index) { return fmt::format("{}.{}", name, index); };
    size_t count = first_list() != nullptr ? first_list()->tensors.size() : 1;
    if (!list.is_output && target_.find_tensor(member(0)) != nullptr) {
      count = 0;
    }
    while (target_.find_tensor(member(count)) != nullptr) {
      ++count;
    }
    Names names;
    while (names.size() < count) {
      names.push_back(member(names.size()));
    }
    return names;
  }

  /// Before anything is called missing, since it may only be misspelt.
  void check_names() const {
    Names tensors;
    Names parameters = names_in(definition_.attributes, &Attribute::name);
    for (const Operands& operands : call_.operands) {
      const Names own = operands.tensors.empty() ? Names{operands.port.name}
                                                 : names_in(operands.tensors, &PortTensor::name);
      std::ranges::copy_if(own, back_inserter(tensors),
                           [&](auto& name) { return std::ranges::count(tensors, name) == 0; });
    }
    for (const TensorInfo& tensor : target_.tensors) {
      require_name("tensor", tensor.name, tensors);
    }
    parameters.insert(parameters.end(), {"blocks", "auto_sync", "tiling_key", "workspace"});
    Parameters given = target_.parameters;
    std::erase_if(given, [&](const auto& one) {
      return one.first.find('.') != std::string::npos ||
             find_parameter(lowered_.parameters, one.first) != nullptr;
    });
    require_parameters(given, parameters, target_.chip);
  }

  std::string value_of(const Attribute& attribute) {
    const auto describe = [](const Attribute& one) {
      return fmt::format("{} ({}{})", one.name, one.type,
                         one.is_required ? "" : ", default " + excerpt(one.fallback));
    };
    const std::optional<std::string> text = take(attribute.name);
    if (!text && attribute.is_required) {
      static const std::set<std::string> kOurs{"chip", "cores", "shape", "dtype", "seed"};
      throw InputError(fmt::format("attribute '{0}' is missing; give -p {1}{0}=VALUE. {2} has {3}",
                                   attribute.name, kOurs.contains(attribute.name) ? "arg." : "",
                                   definition_.type,
                                   fmt::join(names_in(definition_.attributes, describe), ", ")));
    }
    if (!text) {
      set_parameter(lowered_.parameters, attribute.name, attribute.fallback);
    }
    return at_place("attribute " + describe(attribute),
                    [&] { return encode_attribute(attribute, text.value_or(attribute.fallback)); });
  }

  void shape_inputs() {
    const bool has_data = std::ranges::any_of(target_.tensors, &TensorInfo::given);
    std::optional<Shape> usual = target_.defaults.shape;
    for (Operands& operands : call_.operands) {
      const Port& port = operands.port;
      for (PortTensor& tensor : operands.is_output ? std::span<PortTensor>{} : operands.tensors) {
        const bool is_random = !tensor.given && !tensor.literal;
        if (!tensor.literal && !tensor.data && port.needs_values) {
          throw InputError(fmt::format(
              "the host code reads the values of '{0}'; give --in {0}=FILE or -p {0}=VALUES",
              tensor.name));
        }
        if (is_random && (tensor.wanted || (!tensor.shape && (has_data || !usual)))) {
          throw InputError(fmt::format(
              "input '{0}' is missing; give --in {0}=FILE{1}. {2} takes {3}", tensor.name,
              port.is_scalar  ? fmt::format(" or -p {}=VALUE", tensor.name)
              : tensor.wanted ? ""
                              : fmt::format(", or --tensor {}=SHAPE for random data", tensor.name),
              definition_.type, fmt::join(input_names(), ", ")));
        }
        if (!tensor.shape) {
          tensor.shape = port.is_scalar ? Shape{1} : *usual;
          lowered_.reads_default_shape = true;
        }
        usual = usual || tensor.literal ? usual : tensor.shape;
      }
    }
  }

  [[nodiscard]] Names input_names() const {
    Names names;
    for (const auto& one : call_.operands) {
      if (!one.is_output) {
        names.push_back(one.port.name + (one.port.is_optional ? " (optional)"
                                         : one.port.is_list   ? " (a list)"
                                                              : ""));
      }
    }
    return names;
  }

  /// One of the combinations that the definition lists, with the types and formats that are still
  /// open for each port.
  struct Row {
    size_t index = 0;
    std::vector<Types> types{};
    std::vector<std::vector<Format>> formats{};
  };

  [[nodiscard]] std::vector<Row> all_rows() const {
    size_t count = 1;
    for (const auto& [port, is_output, tensors, type, format, initial] : call_.operands) {
      count = std::max({count, port.takes_any_type ? 0 : port.types.size(),
                        port.takes_any_format ? 0 : port.formats.size()});
    }
    std::vector<Row> rows;
    for (size_t index = 0; index < count; ++index) {
      const auto entries = [&](const auto& list, bool takes_any) {
        return takes_any || list.empty() ? list : std::vector{list[index % list.size()]};
      };
      Row row{index};
      for (const Operands& operands : call_.operands) {
        const Port& port = operands.port;
        Types& types =
            row.types.emplace_back(mapped(entries(port.types, port.takes_any_type), find_type));
        std::erase(types, nullptr);
        if (const Operands* followed = input(port.type_follows);
            followed != nullptr && followed < &operands) {
          types = Types(row.types[followed - call_.operands.data()]);
        }
        row.formats.push_back(port.formats.empty() ? std::vector{Format{kFormatNd, "ND"}}
                                                   : entries(port.formats, port.takes_any_format));
      }
      if (std::ranges::none_of(row.types, &Types::empty)) {
        rows.push_back(row);
      }
    }
    return rows;
  }

  /// Keeps the choices of one port that pass the test, unless none does.
  template <class Choices, class Test>
  bool narrow(size_t port, Choices Row::* choices, const Test& test) {
    std::vector<Row> kept;
    for (Row row : rows_) {
      std::erase_if((row.*choices)[port], std::not_fn(test));
      if (!(row.*choices)[port].empty()) {
        kept.push_back(std::move(row));
      }
    }
    rows_ = kept.empty() ? rows_ : kept;
    return !kept.empty();
  }
  bool narrow_to(size_t port, DType stored) {
    return narrow(port, &Row::types,
                  [&](const AscendType* type) { return is_stored_as(*type, stored); });
  }

  /// `settled` says what has narrowed the choice so far.
  template <class Choices, class Name>
  [[noreturn]] void refuse(size_t port, Choices Row::* choices, const Name& name,
                           const std::string& given, const Names& settled) const {
    std::set<std::string> valid;
    for (const Row& row : rows_) {
      std::ranges::transform((row.*choices)[port], std::inserter(valid, valid.end()), name);
    }
    throw InputError(
        fmt::format("'{}' is {}, but {}{} takes {}", call_.operands[port].port.name, given,
                    settled.empty() ? "" : fmt::format("with {}, ", fmt::join(settled, " and ")),
                    definition_.type, fmt::join(valid, ", ")));
  }

  void narrow_by_caller(size_t at, Names& settled) {
    const Operands& operands = call_.operands[at];
    const std::string& name = operands.port.name;
    if (const auto text = take(name + ".type"); text && !narrow(at, &Row::types, [&](auto* type) {
                                                  return is_same_word(word_for(type), *text);
                                                })) {
      refuse(at, &Row::types, word_for, *text, settled);
    }
    if (const auto text = take(name + ".format");
        text && !narrow(at, &Row::formats,
                        [&](auto& format) { return is_same_word(format.second, *text); })) {
      refuse(at, &Row::formats, &Format::second, *text, settled);
    }
    for (const PortTensor& tensor : operands.tensors) {
      const size_t rows = rows_.size();
      // An output's expected values may have a wider type, or else a narrower one.
      const auto is_held = [&](auto* type) { return can_hold(*tensor.type, type->stored); };
      const auto compares = [&](auto* type) { return can_compare(type->stored, *tensor.type); };
      if (tensor.type && !narrow_to(at, *tensor.type) &&
          !(operands.is_output &&
            (narrow(at, &Row::types, is_held) || narrow(at, &Row::types, compares)))) {
        refuse(at, &Row::types, word_for, std::string(name_of(*tensor.type)), settled);
      }
      if (rows_.size() < rows) {
        settled.push_back(fmt::format("{} {}", name_of(*tensor.type), name));
      }
    }
  }

  void choose_types() {
    rows_ = all_rows();
    if (rows_.empty()) {
      throw InputError(definition_.type + " lists no data types that npusim has");
    }
    const std::vector<Operands>& all = call_.operands;
    Names settled;
    for (size_t at = 0; at < all.size(); ++at) {
      narrow_by_caller(at, settled);
    }
    bool is_default_used = false;
    for (size_t at = 0; at < all.size(); ++at) {
      is_default_used |= target_.defaults.type && !all[at].tensors.empty() &&
                         narrow_to(at, *target_.defaults.type);
    }
    if (target_.defaults.type && !is_default_used) {
      refuse(0, &Row::types, word_for,
             fmt::format("to be {} by --dtype", name_of(*target_.defaults.type)), settled);
    }
    for (size_t at = 0; at < all.size(); ++at) {
      if (all[at].is_output && !all[at - 1].is_output && definition_.infers_types) {
        narrow_by_inference(at);
      }
      narrow(at, &Row::formats, [](const Format& format) { return format.first == kFormatNd; });
      if (!all[at].is_output) {
        narrow_to(at, DType::f32);
      }
      if (const Operands* followed = input(all[at].port.type_follows)) {
        narrow(at, &Row::types,
               [&](auto* type) { return type == rows_[0].types[followed - all.data()][0]; });
      }
      // Where the data cannot tell, uint8 goes before bool, and int8 before int4.
      const AscendType* plainest = rows_[0].types[at][0];
      for (const Row& row : rows_) {
        for (const AscendType* type : row.types[at]) {
          plainest = is_stored_as(*plainest, type->stored) ? std::min(plainest, type) : plainest;
        }
      }
      narrow(at, &Row::types, [&](const AscendType* type) { return type == plainest; });
    }
    take_first_row();
  }

  void take_first_row() {
    for (size_t at = 0; at < call_.operands.size(); ++at) {
      Operands& operands = call_.operands[at];
      operands.type = rows_[0].types[at][0];
      operands.format = rows_[0].formats[at][0].first;
      if (const Names& initial = operands.port.initial; !initial.empty()) {
        operands.initial = initial[rows_[0].index % initial.size()];
      }
    }
  }

  /// Only where the inputs' types leave a choice.
  void narrow_by_inference(size_t first_output) {
    const auto outputs_of = [&](const Row& row) {
      return std::span(row.types).subspan(first_output);
    };
    if (std::ranges::all_of(rows_, [&](const Row& row) {
          return std::ranges::equal(outputs_of(row), outputs_of(rows_[0]),
                                    [](auto& a, auto& b) { return a.size() == 1 && a == b; });
        })) {
      return;
    }
    take_first_row();
    describe_tensors();
    const std::vector<HostTensor> inferred = program_.infer_types(call_.host, call_.printed);
    for (size_t at = first_output, next = 0; at < call_.operands.size(); ++at) {
      if (!call_.operands[at].tensors.empty()) {
        narrow(at, &Row::types, [&](auto* type) { return type->number == inferred[next].type; });
        next += call_.operands[at].tensors.size();
      }
    }
  }

  /// Whether the caller gives the shapes of all outputs, or of some and asks for no other.
  [[nodiscard]] bool are_outputs_given() const {
    bool is_any_given = false;
    bool is_any_open = false;
    for (const Operands& operands : call_.operands) {
      for (const PortTensor& tensor : operands.tensors) {
        if (input(operands.port.name) == nullptr) {
          if (!tensor.shape && tensor.wanted) {
            return false;
          }
          (tensor.shape ? is_any_given : is_any_open) = true;
        }
      }
    }
    return is_any_given || !is_any_open;
  }

  void shape_outputs() {
    std::vector<HostTensor> inferred;
    if (definition_.infers_shapes) {
      describe_tensors(false);
      try {
        inferred = program_.infer_shapes(call_.host, call_.printed);
      } catch (const InputError& error) {
        // A call through aclnn brings its outputs, and never runs the inference.
        if (!are_outputs_given()) {
          throw;
        }
        lowered_.notes.push_back(
            fmt::format("the outputs have the shapes given, though {}", error.what()));
      }
    }
    size_t next = 0;
    for (Operands& operands : call_.operands) {
      for (size_t index = 0; index < operands.tensors.size(); ++index) {
        PortTensor& tensor = operands.tensors[index];
        if (operands.is_output) {
          const Shape* shape = next < inferred.size() ? &inferred[next++].shape : nullptr;
          const bool is_known =
              shape != nullptr && std::ranges::all_of(*shape, [](auto size) { return size >= 0; });
          tensor.shape = output_shape(
              operands, index,
              is_known ? std::optional(rescaled(*shape, *operands.type, true)) : std::nullopt);
        }
        if (!tensor.literal) {
          lowered_.shapes.emplace_back(tensor.name, *tensor.shape);
        }
      }
    }
  }

  Shape output_shape(const Operands& output, size_t index, const std::optional<Shape>& inferred) {
    const Port& port = output.port;
    const PortTensor& tensor = output.tensors[index];
    if (const Operands* same = input(port.name)) {
      return *same->tensors[index].shape;
    }
    // The values that are expected of a computed shape say nothing of the room that it needs.
    const bool is_given = tensor.shape && !(port.has_computed_shape && !tensor.is_declared);
    if (inferred && (!is_given || element_count(*inferred) == element_count(*tensor.shape))) {
      return *inferred;
    }
    if (is_given) {
      if (inferred) {
        lowered_.notes.push_back(
            fmt::format("'{}' is given as {}, though shape inference makes it {}", tensor.name,
                        format_shape(*tensor.shape), format_shape(*inferred)));
      }
      return *tensor.shape;
    }
    const Operands* model = input(port.shape_follows);
    const bool is_stated = model != nullptr;
    model = is_stated ? model : port.is_list ? first_list() : call_.operands.data();
    if (model->is_output || index >= model->tensors.size()) {
      throw InputError(fmt::format("{1} does not infer the shape of '{0}'; give --tensor {0}=SHAPE",
                                   tensor.name, definition_.type));
    }
    if (!is_stated && index == 0) {
      lowered_.notes.push_back(fmt::format(
          "{} does not infer the shape of '{}', so it has that of '{}'; --tensor sets it",
          definition_.type, port.name, model->port.name));
    }
    return *model->tensors[index].shape;
  }

  void describe_tensors(bool with_output_shapes = true) {
    call_.host.inputs = call_.host.outputs = {};
    for (const Operands& operands : call_.operands) {
      auto& port = (operands.is_output ? call_.host.outputs : call_.host.inputs).emplace_back();
      for (const PortTensor& tensor : operands.tensors) {
        HostTensor& described =
            port.emplace_back(HostTensor{.type = operands.type->number, .format = operands.format});
        at_place(fmt::format("'{}'", tensor.name), [&] {
          if (tensor.shape && (with_output_shapes || !operands.is_output)) {
            tensor_bytes(operands.type->stored, *tensor.shape);
            described.shape = rescaled(*tensor.shape, *operands.type, false);
          }
          if (described.shape.size() > kMostHostRank) {
            throw InputError(fmt::format("host code takes at most {} dimensions", kMostHostRank));
          }
          if (!operands.is_output && (operands.port.is_read || operands.port.is_scalar)) {
            if (tensor.literal) {
              const std::vector<std::byte> bytes =
                  literal_bytes(*tensor.literal, operands.type->stored);
              described.values.emplace(reinterpret_cast<const char*>(bytes.data()), bytes.size());
            } else if (tensor.data) {
              described.values = as_text(*tensor.data);
            }
          }
        });
      }
    }
  }

  const Definition& definition_;
  const HostProgram& program_;
  const Target& target_;
  Lowered& lowered_;
  OperatorCall call_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<std::byte> literal_bytes(const std::string& text, DType type) {
  std::vector<std::byte> bytes;
  for (const std::string& word : split_list(text)) {
    append_element(bytes, type, parse_value(type, word));
  }
  return bytes;
}

const AscendType* find_type(int number) {
  const auto found = std::ranges::find(c::ascend_types(), number, &AscendType::number);
  return found == c::ascend_types().end() ? nullptr : &*found;
}

OperatorCall pose_call(const Definition& definition, const Ports& ports, const HostProgram& program,
                       const Target& target, Lowered& lowered) {
  return Poser(definition, program, target, lowered).pose(ports);
}

}  // namespace npusim::sources::project
