#pragma once

// An operator project's host code, built into a program that answers one question in each run.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "frontends/compiled.h"
#include "isa/types.h"
#include "sources/host/compiler.h"

namespace npusim::sources::project {

/// A ge::Format's number and name.
using Format = std::pair<int, std::string>;

/// An input or output of the definition.
struct Port {
  std::string name{};
  bool is_optional = false;
  bool is_list = false;
  bool is_scalar = false;
  /// Whether host code reads its values, and whether it cannot do without them.
  bool is_read = false;
  bool needs_values = false;
  bool has_computed_shape = false;
  /// Otherwise entry k of each port's list goes with entry k of the others'.
  bool takes_any_type = false;
  bool takes_any_format = false;
  /// The input whose type or shape it has, if any.
  std::string type_follows{};
  std::string shape_follows{};
  std::vector<int> types{};
  std::vector<Format> formats{};
  /// What an output is filled with before the launch.
  std::vector<std::string> initial{};
};

struct Ports {
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
  /// Of the kernel, if they are not named after the operator.
  std::string file{};
  std::string function{};
};

struct Attribute {
  std::string name{};
  /// As OpAttrDef's members spell it, such as "ListInt".
  std::string type{};
  bool is_required = false;
  std::string fallback{};
};

struct Definition {
  std::string type{};
  Ports ports{};
  /// Each chip that it is built for, with the ports that differ there.
  std::vector<std::pair<std::string, Ports>> socs{};
  std::vector<Attribute> attributes{};
  /// Positions of the inputs whose values its registered functions read.
  std::vector<size_t> reads{};
  bool infers_types = false;
  bool infers_shapes = false;
  bool tiles = false;
};

struct Field : frontends::Member {};

struct RegisteredTiling {
  /// An operator's type, which may end in a tiling key.
  std::string owner{};
  std::string name{};
  /// Its definition for a kernel, after those of the structs in it.
  std::vector<std::string> structs{};
  std::vector<Field> members{};
};

struct TemplateParameter {
  enum class Kind : uint8_t { number, type, index, cores };
  std::string name{};
  Kind kind = Kind::number;
  int bits = 0;
  std::vector<uint64_t> values{};
};

struct Description {
  std::vector<Definition> operators{};
  std::vector<RegisteredTiling> tilings{};
  std::vector<TemplateParameter> template_parameters{};
  /// The values that each compiled instance of the template covers.
  std::vector<std::vector<TemplateParameter>> instances{};
};

/// A tensor as host code sees it.
struct HostTensor {
  int type = 0;
  Shape shape{};
  int format = 0;
  std::optional<std::string> values{};
};

struct HostCall {
  std::string type{};
  /// The tensors of each port.
  std::vector<std::vector<HostTensor>> inputs{};
  std::vector<std::vector<HostTensor>> outputs{};
  /// Each as encode_attribute() gives it.
  std::vector<std::string> attributes{};
  /// See platform_variable().
  std::string platform{};
  int64_t seconds = 0;
};
/// Throws InputError if the text is no value of the attribute's type.
std::string encode_attribute(const Attribute& attribute, const std::string& text);

struct HostTiling {
  uint64_t key = 0;
  uint64_t blocks = 0;
  uint64_t workspace_bytes = 0;
  bool fills_outputs = false;
  std::vector<uint8_t> data{};
  /// The offsets of its bytes that come from something that was never set.
  std::vector<int64_t> undefined{};
  /// Of its registered struct, for a kernel that reads the data by their offsets.
  std::vector<frontends::Member> members{};
};

constexpr int64_t kHostSeconds = 5;

/// Each member throws InputError with the cause if the code fails, crashes or hangs.
class HostProgram {
 public:
  explicit HostProgram(host::Source source);

  [[nodiscard]] Description describe(const std::string& platform) const;
  /// These return the outputs in order, and append what the code prints.
  std::vector<HostTensor> infer_types(const HostCall& call, std::string& printed) const;
  std::vector<HostTensor> infer_shapes(const HostCall& call, std::string& printed) const;
  HostTiling tile(const HostCall& call, std::string& printed) const;

  /// Calls note_read() for each file that it was built from.
  void note_files() const;

 private:
  host::Executable program_;
};

/// The last lines of what host code printed, each indented on a line of its own.
std::string last_lines(const std::string& printed);

}  // namespace npusim::sources::project
