#include "sim/ops/matrix/setup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/reporter.h"
#include "sim/view/walk.h"

namespace npusim::matrix {

void Setup::add_ends(Access destination) {
  const MemoryId to = resolver.add_view(operation, 0, destination, size).memory;
  const MemoryId from =
      resolver.add_view(operation, 1, Access::read, size_of(operation.source_type)).memory;
  if (chip.unit_of(operation.opcode, to, from) != nullptr) {
    return;
  }
  std::vector<std::string> routes;
  for (const Unit& unit : chip.units) {
    for (const Route& route : unit.routes) {
      if (unit.instructions[static_cast<size_t>(operation.opcode)]) {
        routes.push_back(chip.memories[route.from].name + " to " + chip.memories[route.to].name);
      }
    }
  }
  resolver.unsupported(fmt::format("the chip {} has no {} from {} to {}, only from {}", chip.name,
                                   info(operation.opcode).mnemonic, chip.memories[from].name,
                                   chip.memories[to].name, fmt::join(routes, ", ")));
}

View& Setup::add(size_t position, Access access, int element_bytes, std::optional<MemoryId> memory,
                 std::string_view role) {
  if (!memory) {
    resolver.unsupported(fmt::format("the chip {} has no memory from which {} takes {}", chip.name,
                                     info(operation.opcode).mnemonic, role));
  }
  View& view = resolver.add_view(operation, position, access, element_bytes);
  if (view.memory != *memory) {
    Reporter& reporter = resolver.reporter();
    reporter.stop(FindingKind::unsupported,
                  fmt::format("{} needs {} in {}, but '{}' is in {}", reporter.call_name(), role,
                              chip.memories[*memory].name, reporter.name(view.buffer->id),
                              chip.memories[view.memory].name),
                  "give it a buffer there");
  }
  return view;
}

void Setup::seal(View& view, int64_t alignment) {
  resolver.require_alignment(
      view, alignment != 0 ? alignment : chip.memories[view.memory].operand_alignment);
  resolver.seal(view);
}

void Setup::require_distinct(const View& view) {
  const int64_t bytes = view.elements * view.element_bytes;
  // The runs of one span never meet.
  if (view.spans.size() == 1 && view.spans[0].length * view.spans[0].count == bytes) {
    return;
  }
  std::vector<Range> runs;
  for (const Span& span : view.spans) {
    for (int64_t i = 0; i < span.count; ++i) {
      runs.push_back(span.run(i));
    }
  }
  std::ranges::sort(runs, {}, &Range::begin);
  int64_t distinct = 0;
  int64_t end = view.low;
  for (const Range& run : runs) {
    distinct += std::max<int64_t>(0, run.end - std::max(end, run.begin));
    end = std::max(end, run.end);
  }
  Reporter& reporter = resolver.reporter();
  Finding* finding = distinct == bytes ? nullptr : reporter.report(FindingKind::race);
  if (finding != nullptr) {
    finding->message = fmt::format(
        "{} writes {} B to only {} different bytes of '{}', and the order of its writes is not "
        "fixed",
        finding->site.name(), bytes, distinct, reporter.name(view.buffer->id));
    finding->hint = "widen the destination's strides until its parts no longer overlap";
    reporter.name_bytes(finding->site, view.buffer->id,
                        positions_of(view).shifted(-view.buffer->position));
  }
}

void Setup::read_unit_flag(size_t sums) {
  const int64_t mode = setting(Field::unit_flag, 0, 0, 3);
  if (mode != 0 && !chip.matrix.has_unit_flags) {
    resolver.unsupported(fmt::format("the chip {} lacks `unit_flag`", chip.name));
  }
  if (mode == 1) {
    resolver.out_of_range("`unit_flag` is 1, but the choices are 0, 2 and 3");
  }
  operation.flagged_view = static_cast<uint8_t>(sums);
}

const ProductRate& Setup::require_product(ProductTypes& types) {
  if (operation.operands.has(Field::right_type)) {
    const auto right = static_cast<DType>(setting(Field::right_type, 0, 0, kDTypeCount - 1));
    types.right = right == operation.source_type ? types.left : factor_type(right);
  }
  if (const ProductRate* rate = chip.matrix.rate_of(operation.opcode, types)) {
    return *rate;
  }
  std::vector<std::string> valid;
  for (const ProductRate& rate : chip.matrix.rates) {
    for (const ProductTypes& each : rate.types) {
      if (rate.opcode == operation.opcode) {
        valid.push_back(name_of(each));
      }
    }
  }
  resolver.unsupported(fmt::format("the chip {} lacks {} for {}; it has {}", chip.name,
                                   info(operation.opcode).mnemonic, name_of(types),
                                   fmt::join(valid, ", ")));
}

void add_piece(View& view, int64_t offset, std::initializer_list<Axis> axes) {
  JointPiece piece;
  piece.offset[0] = offset;
  for (const Axis& axis : axes) {
    piece.then(axis.count, {axis.stride});
  }
  append_piece({&view, 1}, piece);
}

Cost product_cost(const Chip& chip, const ProductRate& rate, int64_t steps, int64_t multiply_adds) {
  return {.cycles = steps * rate.cycles + chip.matrix.setup_cycles,
          .latency = static_cast<int32_t>(chip.matrix.latency_cycles),
          .startup_cycles = static_cast<int32_t>(chip.matrix.setup_cycles),
          .lanes_used = multiply_adds,
          .lanes_offered = steps * rate.rows * rate.depth * rate.columns};
}

}  // namespace npusim::matrix
