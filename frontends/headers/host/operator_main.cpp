// The program that an operator's host code becomes: `PROGRAM STEP REPLY_FILE`. It reads a call from
// standard input and writes JSON. sources/project/host_program.cpp is the other side.

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <type_traits>

#include "operator.h"
#include "template_key.h"

namespace npusim_host {
namespace {

using std::string;
using std::to_string;

std::map<string, ops::OpDef* (*)()>& Makers() {
  static std::map<string, ops::OpDef* (*)()> makers;
  return makers;
}

template <class Item>
Item& Named(std::list<Item>& items, const char* name) {
  for (Item& item : items) {
    if (item.name_ == name) {
      return item;
    }
  }
  items.emplace_back().name_ = name;
  return items.back();
}

template <class Items, class Print>
string List(const Items& items, Print print) {
  string text;
  for (const auto& item : items) {
    text += (text.empty() ? "" : ",") + print(item);
  }
  return '[' + text + ']';
}

template <class Number>
string Text(Number number) {
  char digits[64];
  if constexpr (std::is_floating_point_v<Number>) {
    // The fewest digits that read back exactly. Before GCC 11, to_chars takes no floats.
    const long double wide = number;
    const int most = std::numeric_limits<long double>::max_digits10;
    for (int count = wide == __builtin_truncl(wide) ? most : 1; count <= most; ++count) {
      std::snprintf(digits, sizeof digits, "%.*Lg", count, wide);
      if (static_cast<Number>(std::strtold(digits, nullptr)) == number) {
        break;
      }
    }
    return digits;
  } else {
    return {digits, std::to_chars(digits, std::end(digits), +number).ptr};
  }
}
template <class Item>
string Text(const std::vector<Item>& items) {
  return List(items, [](const Item& item) { return Text(item); });
}

string Quoted(const string& text) {
  string quoted = "\"";
  for (const unsigned char letter : text) {
    char escaped[8];
    std::snprintf(escaped, sizeof(escaped),
                  letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
    quoted += escaped;
  }
  return quoted + '"';
}

string Object(std::initializer_list<std::pair<const char*, string>> members) {
  string text =
      List(members, [](auto& member) { return Quoted(member.first) + ':' + member.second; });
  return '{' + text.substr(1, text.size() - 2) + '}';
}

string Truth(bool value) { return value ? "true" : "false"; }

string Describe(const std::list<ops::OpParamDef>& ports) {
  return List(ports, [](const ops::OpParamDef& port) {
    return Object({{"name", Quoted(port.name_)},
                   {"is_optional", Truth(port.option_ == ops::OPTIONAL)},
                   {"is_list", Truth(port.option_ == ops::DYNAMIC)},
                   {"is_scalar", Truth(port.is_scalar_)},
                   {"is_read", Truth(port.value_depend_ != ops::IGNORE)},
                   {"needs_values", Truth(port.value_depend_ == ops::REQUIRED)},
                   {"has_computed_shape", Truth(port.has_computed_shape_)},
                   {"takes_any_type", Truth(port.takes_any_type_)},
                   {"takes_any_format", Truth(port.takes_any_format_)},
                   {"type_follows", Quoted(port.type_follows_)},
                   {"shape_follows", Quoted(port.shape_follows_)},
                   {"types", Text(port.types_)},
                   {"formats", List(port.formats_,
                                    [](ge::Format format) {
                                      return '[' + Text(format) + ',' +
                                             Quoted(ge::GetFormatName(format)) + ']';
                                    })},
                   {"initial", List(port.initial_, [](const ops::ScalarVar& value) {
                      return Quoted(Text(value.number_));
                    })}});
  });
}

string Describe(const ops::OpAICoreConfig& config) {
  return Object({{"inputs", Describe(config.inputs_)},
                 {"outputs", Describe(config.outputs_)},
                 {"file", Quoted(config.file_)},
                 {"function", Quoted(config.function_)}});
}

string Describe(const string& type, const ops::OpDef& definition) {
  const Functions& functions = *definition.core_.functions_;
  return Object({{"type", Quoted(type)},
                 {"ports", Describe(definition.ports_)},
                 {"socs", List(definition.core_.configs_,
                               [](auto& soc) {
                                 return '[' + Quoted(soc.first) + ',' + Describe(soc.second) + ']';
                               })},
                 {"attributes", List(definition.attributes_,
                                     [](const ops::OpAttrDef& attribute) {
                                       return Object({{"name", Quoted(attribute.name_)},
                                                      {"type", Quoted(attribute.type_)},
                                                      {"is_required",
                                                       Truth(attribute.option_ == ops::REQUIRED &&
                                                             !attribute.has_default_)},
                                                      {"fallback", Quoted(attribute.default_)}});
                                     })},
                 {"reads", Text(functions.reads)},
                 {"infers_types", Truth(functions.infer_type != nullptr)},
                 {"infers_shapes", Truth(functions.infer_shape != nullptr)},
                 {"tiles", Truth(functions.tile != nullptr)}});
}

int64_t Number() {
  int64_t number = 0;
  std::cin >> number;
  return number;
}

/// A count, a colon and so many bytes. Zeros follow them, so that they serve as text too.
gert::ContinuousVector Bytes() {
  const size_t size = Number();
  char* bytes = new char[size + 8]();
  std::cin.ignore().read(bytes, size);
  return {size, bytes};
}

/// `depth` lists around values of `size` bytes.
gert::ContinuousVector AttributeList(int depth, size_t size) {
  if (depth == 1) {
    const gert::ContinuousVector bytes = Bytes();
    return {bytes.size_ / size, bytes.data_};
  }
  const size_t count = Number();
  auto* lists = new gert::ContinuousVector[count];
  std::generate_n(lists, count, [&] { return AttributeList(depth - 1, size); });
  return {count, lists};
}

void Read(gert::ComputeNodeInfo& node) {
  for (gert::ComputeNodeInfo::Side* side : {&node.in_, &node.out_}) {
    side->ports.resize(Number());
    for (gert::AnchorInstanceInfo& port : side->ports) {
      port = {side->tensors.size(), static_cast<size_t>(Number())};
      while (side->tensors.size() < port.start_ + port.count_) {
        gert::Tensor& tensor = side->tensors.emplace_back();
        tensor.type_ = static_cast<ge::DataType>(Number());
        tensor.format_ = static_cast<ge::Format>(Number());
        for (int64_t rank = Number(); rank > 0; --rank) {
          tensor.shape_.MutableStorageShape() =
              tensor.shape_.MutableOriginShape().AppendDim(Number());
        }
        tensor.data_ = Number() != 0 ? Bytes().data_ : nullptr;
      }
    }
  }
  node.attributes_.values_.resize(Number());
  for (const void*& value : node.attributes_.values_) {
    const int depth = Number();
    value = depth == 0 ? Bytes().data_ : new gert::ContinuousVector(AttributeList(depth, Number()));
  }
}

template <class Context>
string Infer(const gert::ComputeNodeInfo& node, Function<Context> infer) {
  Context context;
  static_cast<gert::ComputeNodeInfo&>(context) = node;
  const ge::graphStatus status = infer(&context);
  return Object({{"status", Text(status)},
                 {"outputs", List(context.out_.tensors, [](const gert::Tensor& tensor) {
                    const gert::Shape& shape = tensor.GetOriginShape();
                    const size_t rank = std::min(shape.GetDimNum(), shape.kMaxDimNum);
                    return Object(
                        {{"type", Text(tensor.type_)},
                         {"shape", Text(std::vector<int64_t>(&shape[0], &shape[0] + rank))}});
                  })}});
}

string Describe(const TemplateParameters& parameters) {
  return List(parameters, [](const TemplateParameter& parameter) {
    return Object({{"name", Quoted(parameter.name)},
                   {"kind", Text(parameter.kind)},
                   {"bits", Text(parameter.bits)},
                   {"values", Text(parameter.values)}});
  });
}

/// All that the kernel's build takes from the host code, whatever the call.
string DescribeAll() {
  string tilings;
  for (const RegisteredTiling* tiling = registered_tilings; tiling != nullptr;
       tiling = tiling->next) {
    TilingStructs structs;
    (structs.*tiling->define)();
    tilings += (tilings.empty() ? "" : ",") +
               Object({{"owner", Quoted(tiling->owner)},
                       {"name", Quoted(tiling->name)},
                       {"structs", List(structs.texts, Quoted)},
                       {"members", List(structs.members, [](const TilingStructs::Member& member) {
                          return Object({{"name", Quoted(member.name)},
                                         {"type", Quoted(member.type)},
                                         {"offset", Text(member.offset)},
                                         {"count", Text(member.count)}});
                        })}});
  }
  return Object(
      {{"operators",
        List(Makers(), [](auto& maker) { return Describe(maker.first, *maker.second()); })},
       {"tilings", '[' + tilings + ']'},
       {"template_parameters", kernel_parameters != nullptr ? Describe(*kernel_parameters) : "[]"},
       {"instances", List(kernel_instances, [](auto& instance) { return Describe(instance); })}});
}

string Tile(const gert::ComputeNodeInfo& node, const Functions& functions) {
  gert::TilingParseContext parsing;
  static gert::TilingContext context;
  static_cast<gert::ComputeNodeInfo&>(parsing) = static_cast<gert::ComputeNodeInfo&>(context) =
      node;
  context.compile_info_ = parsing.compile_info_ =
      functions.parse != nullptr ? functions.make_compile_info() : nullptr;
  ge::graphStatus status =
      functions.parse != nullptr ? functions.parse(&parsing) : ge::GRAPH_SUCCESS;
  status = status == ge::GRAPH_SUCCESS ? functions.tile(&context) : status;
  const gert::TilingData& data = context.tiling_;
  return Object(
      {{"status", Text(status)},
       {"key", Text(context.key_)},
       {"blocks", Text(context.blocks_)},
       {"workspace_bytes", Text(context.workspaces_[0])},
       {"fills_outputs", Truth(context.fills_outputs_)},
       {"data", Text(std::vector<uint8_t>(
                    data.bytes_, data.bytes_ + std::min(data.size_, data.GetCapacity())))}});
}

string Answer(const string& step) {
  if (step == "describe") {
    return DescribeAll();
  }
  gert::ComputeNodeInfo node;
  std::cin >> node.type_;
  Read(node);
  const Functions& functions = *Makers().at(node.type_)()->core_.functions_;
  return step == "types"    ? Infer(node, functions.infer_type)
         : step == "shapes" ? Infer(node, functions.infer_shape)
                            : Tile(node, functions);
}

}  // namespace

Functions& FunctionsOf(const char* type) {
  static std::map<string, Functions> functions;
  return functions[type];
}

bool Define(const char* type, ops::OpDef* (*make)()) { return Makers()[type] = make; }

}  // namespace npusim_host

// These are here, and not in their header, so that each project compiles less.
namespace ops {

using npusim_host::Named;
using npusim_host::Text;

OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& types) {
  return types_ = types, *this;
}
OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& formats) {
  return formats_ = formats, *this;
}
OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
  type_follows_ = what == FollowType::ALL || what == FollowType::DTYPE ? input : type_follows_;
  shape_follows_ = what == FollowType::ALL || what == FollowType::SHAPE ? input : shape_follows_;
  return *this;
}
OpParamDef& OpParamDef::InitValue(const ScalarVar& value) { return initial_ = {value}, *this; }
OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& values) {
  return initial_ = values, *this;
}

#define __NPUSIM_ATTRIBUTE(Name, Value, text) \
  OpAttrDef& OpAttrDef::Name(Value value) { return has_default_ = true, default_ = text, Name(); }
__NPUSIM_ATTRIBUTE(Bool, bool, Text(value))
__NPUSIM_ATTRIBUTE(Int, int64_t, Text(value))
__NPUSIM_ATTRIBUTE(Float, float, Text(value))
__NPUSIM_ATTRIBUTE(String, const char*, value)
__NPUSIM_ATTRIBUTE(ListBool, const std::vector<bool>&, Text(value))
__NPUSIM_ATTRIBUTE(ListInt, const std::vector<int64_t>&, Text(value))
__NPUSIM_ATTRIBUTE(ListFloat, const std::vector<float>&, Text(value))
__NPUSIM_ATTRIBUTE(ListListInt, const std::vector<std::vector<int64_t>>&, Text(value))

OpAICoreConfig::OpAICoreConfig(const char* /*soc*/) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) = default;
OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) = default;
OpAICoreConfig::~OpAICoreConfig() = default;
OpParamDef& OpAICoreConfig::Input(const char* name) { return Named(inputs_, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return Named(outputs_, name); }
OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
  file_ = std::strcmp(key, "opFile.value") == 0 ? value : file_;
  function_ = std::strcmp(key, "opInterface.value") == 0 ? value : function_;
  return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config) {
  return configs_[soc] = config, *this;
}

OpDef::OpDef(const char* type) { core_.functions_ = &npusim_host::FunctionsOf(type); }
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) { return Named(attributes_, name); }

}  // namespace ops

int main(int /*count*/, char** words) {
  const std::string answer = npusim_host::Answer(words[1]);
  std::FILE* reply = std::fopen(words[2], "w");
  return reply == nullptr || std::fputs(answer.c_str(), reply) < 0 || std::fclose(reply) != 0;
}
