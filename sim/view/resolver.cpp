#include "sim/view/resolver.h"

#include <fmt/format.h>

#include <bit>

#include "sim/memory/buffer_table.h"
#include "sim/reporter.h"
#include "sim/view/placing.h"
#include "sim/view/walk.h"

namespace npusim {
namespace {

bool is_past_lanes(const View& view) {
  return view.buffer->lane_bytes != 0 && view.position >= view.buffer->region->host_bytes();
}

}  // namespace

int64_t Resolver::setting(const Operation& operation, Field field, int64_t fallback, int64_t least,
                          int64_t most, size_t item, bool can_go_on) {
  const int64_t value = operation.operands.get(field, fallback, item);
  if (value >= least && value <= most) {
    return value;
  }
  const int64_t variant = static_cast<int64_t>(field) * 8 + static_cast<int64_t>(item);
  if (Finding* finding = reporter_.report(FindingKind::operand_range, Severity::error, variant)) {
    finding->message = fmt::format("`{}` of {} is {}, but the range is {} to {}", info(field).name,
                                   finding->site.name(), value, least, most);
    if (const uint64_t modulus = std::bit_ceil<uint64_t>(most); least >= 0 && most > 8) {
      finding->message += fmt::format("; hardware would wrap it to {}", value & (modulus - 1));
    }
    // A short range lists choices, such as rounding modes.
    constexpr int64_t kMostChoices = 16;
    finding->hint = value > most && most >= kMostChoices
                        ? "split the instruction into several that each fit"
                        : "check the arithmetic that gives it";
  }
  if (!can_go_on || value < least || value > kLargestSetting) {
    reporter_.stop();
  }
  return value;
}

View& Resolver::add_view(Operation& operation, size_t position, Access access, int element_bytes) {
  const uint64_t address = operation.operands[position];
  LiveBuffer& buffer = buffers_.at(address);
  buffer.region->admit(access);
  View& view = operation.views.emplace_back();
  view.operand = static_cast<uint8_t>(position);
  view.access = access;
  view.element_bytes = element_bytes;
  place(view, buffer, offset_of(address));
  return view;
}

void Resolver::seal(View& view, bool can_overrun) {
  const LiveBuffer& buffer = *view.buffer;
  if (!derive_footprint(view, buffer.lane_bytes)) {
    reporter_.stop(
        FindingKind::limit,
        fmt::format("an operand in '{}' is past npusim's limit of 4 GiB, or its strides reach "
                    "far outside any memory",
                    reporter_.name(buffer.id)),
        "check its counts and strides, or split the instruction");
  }
  const int64_t offset = view.position - buffer.position;
  const Range reach{view.lane_low, view.lane_high};
  const Range positions = positions_of(view);
  const bool is_global = view.memory == kGlobalMemory;
  const bool exists = is_global ? positions.begin > -kLargestOperandBytes &&
                                      positions.end < buffer.size + kLargestOperandBytes
                                : buffer.region->on_host(positions);
  const bool held = buffer.holds(offset, reach, true);
  if (view.elements == 0 || (held && exists)) {
    return;
  }
  if (held || is_past_lanes(view)) {
    reporter_.stop(
        FindingKind::out_of_bounds,
        fmt::format("an operand in '{}' reaches outside the last lane", reporter_.name(buffer.id)),
        "check its address and strides");
  }
  const bool is_harmless =
      buffers_.report_overrun(buffer, offset, reach, view.access != Access::read);
  if (!exists || !(can_overrun || is_harmless)) {
    reporter_.stop();
  }
}

void Resolver::require_reach(const Unit& unit, const View& view) {
  if (!unit.reaches(view.memory)) {
    reporter_.stop(FindingKind::unsupported,
                   fmt::format("the {} unit of the chip {} works only in {}, but '{}' is in {}",
                               unit.name, chip_.name, chip_.names_of(unit.memories),
                               reporter_.name(view.buffer->id), chip_.memories[view.memory].name),
                   "copy the data there first");
  }
}

void Resolver::require_alignment(const View& view, int64_t bytes) {
  view.alignment = std::max(view.alignment, bytes);
  const int64_t excess = view.address & (bytes - 1);
  const BufferId buffer = view.buffer->id;
  Finding* finding = excess == 0 || is_past_lanes(view)
                         ? nullptr
                         : reporter_.report(FindingKind::misaligned, Severity::error, buffer);
  if (finding != nullptr) {
    const int64_t offset = view.position - view.buffer->position;
    finding->message = fmt::format(
        "{} takes byte {} of '{}', at {} address {}, but the address must be a multiple of {} B",
        finding->site.name(), offset, reporter_.name(buffer), chip_.memories[view.memory].name,
        view.address, bytes);
    finding->hint = fmt::format("start {} B earlier or {} B later", excess, bytes - excess);
    reporter_.name_bytes(finding->site, buffer, {offset, offset + view.element_bytes});
  }
}

void Resolver::require_length_multiple(int64_t bytes, int64_t multiple) {
  Finding* finding = bytes % multiple == 0
                         ? nullptr
                         : reporter_.report(FindingKind::misaligned, Severity::error, -1);
  if (finding != nullptr) {
    finding->message = fmt::format("{} has a length of {} B, but it must be a multiple of {} B",
                                   finding->site.name(), bytes, multiple);
    finding->hint = fmt::format("round it up to {} B, and leave room for the padding",
                                rounded_up(bytes, multiple));
  }
}

void Resolver::require_route(const Operation& operation) {
  const MemoryId to = operation.views[0].memory;
  const auto from =
      operation.views.size() > 1 ? std::optional(operation.views[1].memory) : std::nullopt;
  if (chip_.unit_of(operation.opcode, to, from) == nullptr) {
    unsupported(fmt::format("the chip {} cannot copy from {} to {}", chip_.name,
                            from ? chip_.memories[*from].name : "a scalar",
                            chip_.memories[to].name));
  }
}

void Resolver::require_addresses_in_memory(const Operation& operation) {
  const InstructionInfo& row = info(operation.opcode);
  for (size_t position = 0; position < row.operands.size(); ++position) {
    if (!is_memory_operand(row.operands[position])) {
      continue;
    }
    const LiveBuffer& buffer = buffers_.at(operation.operands[position]);
    const Memory& memory = chip_.memories[buffer.memory];
    int64_t offset = offset_of(operation.operands[position]);
    const auto is_inside = [&] {
      return buffer.address + offset >= 0 && buffer.address + offset < memory.bytes;
    };
    if (is_inside() && row.has(Trait::elementwise)) {
      const int64_t size =
          size_of(row.operands[position] == 'S' ? operation.source_type : operation.type);
      const int64_t blocks =
          setting(operation, Field::rep, operation.lanes * size / chip_.block_bytes, 0,
                  chip_.limits.repeat_stride, position);
      offset += (operation.repeats - 1) * blocks * chip_.block_bytes;
    }
    Finding* finding =
        is_inside() ? nullptr
                    : reporter_.report(FindingKind::out_of_bounds, Severity::error, buffer.id);
    if (finding != nullptr) {
      finding->message = fmt::format(
          "{} enables no lane, but its operand at byte {} of '{}' has the address {}, outside the "
          "{} B of {}",
          finding->site.name(), offset, reporter_.name(buffer.id), buffer.address + offset,
          memory.bytes, memory.name);
      finding->hint = "skip the instruction when its mask is empty";
      reporter_.name_bytes(finding->site, buffer.id, {offset, offset});
    }
  }
}

void Resolver::require_same_lane(const Operation& operation) {
  const View& destination = operation.views[0];
  for (const View& view : operation.views) {
    const int64_t lane = view.buffer->lane_bytes;
    if (lane == 0 || view.address / lane == destination.address / lane) {
      continue;
    }
    if (Finding* finding = reporter_.report(FindingKind::misaligned, Severity::error, -2)) {
      finding->message =
          fmt::format("{} has operands that start in lanes {} and {}, but all must start in one",
                      finding->site.name(), destination.address / lane, view.address / lane);
      // A kernel that computes its own addresses most often gets here by outgrowing a lane.
      const int64_t farthest = std::max(view.address, destination.address);
      finding->message +=
          fmt::format("; address {} is past one lane's {} KiB", farthest, lane / 1024);
      finding->hint =
          "make the buffers fit one lane, each sized for one lane's share of the channels; if "
          "another lane is meant, copy the data across lanes first";
    }
  }
}

void Resolver::out_of_range(const std::string& message) {
  reporter_.stop(FindingKind::operand_range, message,
                 "check the arithmetic that gives the operand");
}

void Resolver::unsupported(const std::string& message) {
  reporter_.stop(FindingKind::unsupported, message,
                 "use another form of the instruction, or another chip");
}

}  // namespace npusim
