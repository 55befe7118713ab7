#pragma once

// A builder that knows its problem, with instructions that work on every chip.

#include "isa/builder/builder.h"
#include "kernels/operator.h"

namespace npusim {

/// `tiling`, `tile` and `buffers`, which Kernel and Tiles read, followed by an operator's own.
std::vector<Parameter> with_tiling_parameters(const std::vector<Parameter>& own = {});
/// The same, for a kernel whose shapes are always fixed in the program.
std::vector<Parameter> with_static_tiling(const std::vector<Parameter>& own = {});
/// Shape inference for one output that is like the inputs, which must all be alike.
std::vector<TensorType> like_inputs(const Problem& problem);
/// A parameter's numbers. Refuses a finite one that the first input's type would make infinite.
std::vector<double> element_values(const Problem& problem, const std::string& name);

/// Consecutive items.
struct Portion {
  Value first{};
  Value count{};
};

class Kernel : public Builder {
 public:
  Kernel(const std::string& name, const Problem& problem);

  [[nodiscard]] const ParameterValues& parameters() const { return problem_.parameters; }
  /// That of the first input.
  [[nodiscard]] DType type() const { return problem_.inputs[0].type; }
  /// Whether shapes are constants; if not, they are arguments of the launch.
  [[nodiscard]] bool is_static() const { return parameters().text("tiling") == "static"; }
  /// Whether the scalar unit computes.
  [[nodiscard]] bool is_scalar() const { return parameters().text("tiling") == "scalar"; }
  /// The sets of buffers for Builder::pipeline(), given whether its stages use the scalar unit.
  [[nodiscard]] int slots(bool uses_scalar_unit = false) const;
  /// The cores that it is built for, and those of the launch.
  [[nodiscard]] int most_cores() const {
    return problem_.cores != 0 ? problem_.cores : chip().cores;
  }
  Value cores(Where where = {});

  /// Declares the problem's next input.
  Array input(const std::string& name, Where where = {});
  /// The same, for one that must have another's shape in every launch.
  Array input(const std::string& name, const Array& like, Where where = {});
  /// Declares an output of which each byte is stored once, or again with the same value.
  Array output(const std::string& name, const Array& like, Where where = {});

  /// This core's part of `items`, which starts at a multiple of `multiple`. The first static call
  /// sizes the grid, unless it is set.
  Portion share(const Value& items, int64_t multiple, Where where = {});
  /// The length of the piece of a range that starts `done` pieces in.
  static Value piece(const Value& count, const Value& done, const Value& most);

  /// The elements that a DMA transfer's length is a multiple of.
  [[nodiscard]] int64_t dma_granule() const;
  /// Copies consecutive elements, rounded up to dma_granule(), within one lane.
  void copy(const Array& to, const Array& from, const Value& count,
            std::vector<Option> options = {}, Where where = {});
  /// An element-wise row over consecutive elements of one lane; flat chips round the count up.
  /// `scalar` is for the rows that take one.
  void vector(Opcode opcode, const Array& to, const std::vector<Array>& from, const Value& count,
              const std::optional<Value>& scalar = {}, Where where = {});
  /// The same by a scalar loop.
  void scalar_loop(Opcode opcode, const Array& to, const std::vector<Array>& from,
                   const Value& count, const std::optional<Value>& scalar = {}, Where where = {});
  /// Runs code whose instructions touch different bytes, with no barriers between them.
  void independent(const Body& body, Where where = {});

 private:
  const Problem& problem_;
  size_t inputs_ = 0;
};

/// The operands of an element-wise row.
std::vector<Value> operands_of(const Array& to, const std::vector<Array>& from,
                               const std::optional<Value>& scalar = {});

}  // namespace npusim
