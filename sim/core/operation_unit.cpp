#include "sim/core/operation_unit.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "sim/check/self_overlap.h"
#include "sim/core/effort.h"
#include "sim/view/placing.h"

namespace npusim {
namespace {

/// Whether a source has come to overlap the destination in a way that has not been checked.
bool overlaps_anew(const PreparedOperation& prepared) {
  const std::span<const View> views = prepared.operation.all_views();
  for (size_t slot = 1; slot < views.size(); ++slot) {
    if (views[slot].address - views[0].address != prepared.places[slot].lead &&
        may_share_bytes(views[0], views[slot])) {
      return true;
    }
  }
  return false;
}

/// See Guard::atomic_mode. It must fit AccessRecord::slot.
uint32_t atomic_mode(const Operation& operation) {
  static_assert(4 * kDTypeCount <= 64);
  return operation.operands.get(Field::atomic, 1) * kDTypeCount + static_cast<int>(operation.type);
}

}  // namespace

bool OperationUnit::is_skipped(const DecodedInstruction& instruction, const uint64_t* registers) {
  const InstructionInfo& row = info(instruction.instruction->opcode);
  if (!row.has(Trait::copies)) {
    return true;
  }
  for (size_t slot = 0; slot < row.operands.size() && is_memory_operand(row.operands[slot]);
       ++slot) {
    const LiveBuffer* buffer = core_.buffers.find(registers[instruction.registers[slot]]);
    if (buffer != nullptr && (buffer->region->is_stack || !core_.kind.has_memory(buffer->memory))) {
      return true;
    }
  }
  return false;
}

const Unit& OperationUnit::unit_of(const DecodedInstruction& instruction,
                                   const uint64_t* registers) {
  const InstructionInfo& row = info(instruction.instruction->opcode);
  const auto memory_of = [&](size_t slot) -> std::optional<MemoryId> {
    const LiveBuffer* buffer = slot < row.operands.size() && is_memory_operand(row.operands[slot])
                                   ? core_.buffers.find(registers[instruction.registers[slot]])
                                   : nullptr;
    return buffer == nullptr ? std::nullopt : std::optional(buffer->memory);
  };
  // Where no unit serves, resolving the operation says why.
  const Unit* unit = core_.chip.unit_of(row.opcode, memory_of(0).value_or(0), memory_of(1));
  return unit != nullptr ? *unit : core_.chip.vector_unit();
}

[[gnu::flatten, gnu::noinline]] PreparedOperation& OperationUnit::prepare(
    const DecodedInstruction& instruction, const uint64_t* registers) {
  PreparedOperation& prepared = prepared_.find(instruction, registers);
  if (prepared.source == nullptr || !move(prepared, registers)) {
    resolve(prepared, instruction, registers);
  }
  return prepared;
}

bool OperationUnit::move(PreparedOperation& prepared, const uint64_t* registers) {
  for (const auto& [operand, leader, distance] : prepared.followers) {
    if (registers[operand] - registers[leader] != distance) {
      return false;
    }
  }
  const std::span<View> views = prepared.operation.all_views();
  const bool buffers_moved = prepared.generation != core_.buffers.generation();
  prepared.generation = core_.buffers.generation();
  bool moved_on_chip = false;
  // Backwards, so that the destination's global address is the one that stays in the cost.
  for (size_t slot = views.size(); slot-- > 0;) {
    View& view = views[slot];
    PreparedOperation::Place& place = prepared.places[slot];
    const uint64_t address = registers[place.operand];
    // A tensor moves on the host when it is first written.
    if (address == place.address && !buffers_moved && view.memory != kGlobalMemory) {
      continue;
    }
    const int64_t before = view.address;
    const auto step = static_cast<int64_t>(address - place.address);
    if (!buffers_moved && address - place.lowest < place.choices &&
        (step & (view.alignment - 1)) == 0) {
      slide(view, step);
    } else if (!rebind(prepared, slot, address)) {
      return false;
    }
    place.address = address;
    if (view.memory == kGlobalMemory) {
      prepared.cost.address = view.address;
    } else {
      moved_on_chip = moved_on_chip || view.address != before;
    }
  }
  if (moved_on_chip) {
    update_cost(prepared);
  }
  // Views that have not moved keep their distance, unless they are in global memory.
  return !((moved_on_chip || views[0].memory == kGlobalMemory) && overlaps_anew(prepared));
}

bool OperationUnit::rebind(PreparedOperation& prepared, size_t slot, uint64_t address) {
  View& view = prepared.operation.views[slot];
  const LiveBuffer* before = view.buffer;
  if (!npusim::rebind(view, core_.buffers, address, prepared.operation.may_change_lanes)) {
    return false;
  }
  const LiveBuffer& buffer = *view.buffer;
  if (buffer.alias_set != before->alias_set) {
    prepared.sites[slot].epoch = 0;
  }
  PreparedOperation::Place& place = prepared.places[slot];
  place.lowest = address_of(buffer.id, -view.low);
  place.choices = buffer.lane_bytes == 0 ? buffer.padded_size - (view.high - view.low) + 1 : 0;
  return true;
}

void OperationUnit::update_cost(PreparedOperation& prepared) {
  const CostModel& model = prepared.family->cost;
  if (model.placement == nullptr) {
    return;
  }
  const uint64_t placement = model.placement(core_.chip, prepared.operation);
  if (std::exchange(prepared.placement, placement) != placement) {
    prepared.cost = model.of(core_.chip, prepared.operation);
  }
}

void OperationUnit::read_types(Operation& operation) {
  Resolver& resolver = core_.resolver;
  const Instruction& instruction = operation.operands.instruction();
  const InstructionInfo& row = info(operation.opcode);
  const auto choose = [&]<class Choice>(Field field, Choice written, int choices) {
    return static_cast<Choice>(
        resolver.setting(operation, field, static_cast<int>(written), 0, choices - 1));
  };
  operation.type = choose(Field::type, instruction.type, kDTypeCount);
  operation.source_type = row.has_source_type()
                              ? choose(Field::source_type, instruction.source_type, kDTypeCount)
                              : operation.type;
  operation.rounding = choose(Field::rounding, instruction.rounding, kRoundingCount);
  if (row.types != kUntyped &&
      (!contains(row.types, operation.type) || operation.source_type == DType::f64)) {
    resolver.unsupported(
        fmt::format("npusim lacks {} for {}", row.mnemonic,
                    name_of(operation.source_type == DType::f64 ? DType::f64 : operation.type)));
  }
  core_.reporter.require_support(operation.opcode, operation.type);
  if (contains(row.types, operation.source_type)) {
    core_.reporter.require_support(operation.opcode, operation.source_type);
  }
}

[[gnu::noinline]] void OperationUnit::resolve(PreparedOperation& prepared,
                                              const DecodedInstruction& instruction,
                                              const uint64_t* registers) {
  const Chip& chip = core_.chip;
  const InstructionInfo& row = info(instruction.instruction->opcode);
  const int64_t earlier_reports = core_.reporter.reports();
  prepared.source = nullptr;
  prepared.family = &family_of(row.opcode);
  Operation& operation = prepared.operation;
  operation.operands = {instruction, registers};
  operation.opcode = row.opcode;
  operation.form = instruction.form;
  operation.saturate = chip.saturates_float16;
  operation.estimate = chip.estimates_reciprocals;
  operation.largest_operand = 0;
  operation.unit = &unit_of(instruction, registers);
  operation.pipe = operation.unit->pipe;
  operation.made_not_finite = &core_.made_not_finite;
  operation.views.clear();
  operation.elements = operation.repeats = operation.lanes = 0;
  operation.mask = {};
  operation.block_stride = operation.repeat_stride = operation.shape = {};
  operation.strided = operation.masked = 0;
  operation.overlap = Overlap::none;
  operation.may_change_lanes = operation.fits_buffers = operation.finishes_in_order = false;
  // A copy that no unit serves is refused later, for its memories.
  const auto has_unit = [&](const CoreKind& kind) {
    return (kind.units >> (operation.unit - chip.units.data()) & 1) != 0;
  };
  if (operation.unit->role == row.unit && !has_unit(core_.kind)) {
    core_.buffers.report_other_kind(
        fmt::format("has no {} unit to run {}", operation.unit->name, row.mnemonic), has_unit);
  }
  if (!operation.unit->takes(operation.form)) {
    core_.resolver.unsupported(
        fmt::format("the chip {} lacks the {} form of {}; it takes the {} form", chip.name,
                    name_of(operation.form), row.mnemonic,
                    name_of(static_cast<Form>(std::countr_zero(operation.unit->forms)))));
  }
  read_types(operation);

  if (!row.forms.contains(operation.form)) {
    core_.resolver.unsupported(
        fmt::format("npusim has no {} form of {}", name_of(operation.form), row.mnemonic));
  }
  prepared.family->resolve(core_.resolver, operation);
  prepared.cost = operation_cost(chip, operation);
  if (operation.elements != 0) {
    check_self_overlap(chip, operation, core_.reporter);
  } else if (operation.repeats != 0 && operation.lanes != 0) {
    core_.resolver.require_addresses_in_memory(operation);
  }

  prepared.sites.resize(operation.views.size());
  for (RaceChecker::Site& site : prepared.sites) {
    site.epoch = 0;
  }
  prepared.effort = effort::of(operation);
  core_.effort += effort::kResolve;

  // A finding is counted each time.
  if (!prepared.family->resolves_each_time && !operation.fits_buffers && operation.elements != 0 &&
      operation.views.size() <= prepared.places.size() &&
      core_.reporter.reports() == earlier_reports) {
    remember(prepared, instruction, registers);
  }
}

void OperationUnit::remember(PreparedOperation& prepared, const DecodedInstruction& instruction,
                             const uint64_t* registers) {
  const std::span<const View> views = prepared.operation.all_views();
  prepared.source = &instruction;
  prepared.generation = 0;
  prepared.placement = CostModel::kNoPlacement;
  prepared.followers.clear();
  for (size_t slot = 0; slot < views.size(); ++slot) {
    const View& view = views[slot];
    const Register leader = instruction.registers[view.operand];
    prepared.places[slot] = {leader, 0, 0, 0, view.address - views[0].address};
    for (const Register operand :
         std::span(instruction.registers).subspan(view.operand + 1, view.followers)) {
      prepared.followers.push_back({operand, leader, registers[operand] - registers[leader]});
    }
  }
  prepared.settings.clear();
  for (const Register setting : instruction.variable_settings) {
    prepared.settings.push_back({setting, registers[setting]});
  }
}

[[gnu::flatten, gnu::noinline]] void OperationUnit::execute(PreparedOperation& prepared,
                                                            int64_t issued) {
  const Operation& operation = prepared.operation;
  // Or each store would have the member read again.
  CoreContext& core = core_;
  if (operation.elements == 0) {
    return;
  }
  if (core.most_computed_bytes && leave_undefined(prepared)) [[unlikely]] {
    return;
  }
  const Accessor accessor{operation.pipe, operation.operands.index(), issued};
  core.clocks.tick(operation.pipe);
  const VectorClock& known = core.clocks.known(operation.pipe);
  const std::span<const View> views = operation.all_views();
  bool are_known_defined = true;
  RaceChecker::Site* site = prepared.sites.data();
  for (const View& view : views) {
    core.races.check(accessor, known, view, *site++);
    are_known_defined = are_known_defined && DefinednessTracker::is_known_defined(view);
  }
  if (core.overlaps.is_active() || core.cache.is_active()) [[unlikely]] {
    check_overlaps_and_cache(views);
  }
  const bool changes_definedness =
      core.definedness.before(operation, prepared.family->spread_undefined,
                              prepared.family->resolves_each_time, are_known_defined);
  core.effort +=
      core.definedness.is_tracing() ? effort::with_tracing(prepared.effort) : prepared.effort;

  const int64_t overflow = prepared.family->run(operation, run_);
  if (overflow != kNoOverflow && !core.definedness.is_tainted(operation, overflow)) {
    report_overflow(operation, overflow);
  }

  if (changes_definedness) {
    core.definedness.after(operation, overflow != kNoOverflow);
  }
  core.races.settle(accessor);
  const int64_t now = core.clocks.now(operation.pipe);
  site = prepared.sites.data();
  uint32_t slot = 0;
  for (const View& view : views) {
    if (!core.races.record(accessor, now, view, *site++, slot++)) [[unlikely]] {
      record(accessor, operation, view);
    }
  }
  if (operation.finishes_in_order) [[unlikely]] {
    core.clocks.complete(operation.pipe, operation.pipe);
  }
}

[[gnu::noinline]] void OperationUnit::record(const Accessor& accessor, const Operation& operation,
                                             const View& view) {
  const uint32_t slot =
      view.access == Access::atomic ? atomic_mode(operation) : &view - operation.views.data();
  for (const Span& span : view.spans) {
    core_.races.record(accessor, *view.buffer, span.shifted(view.position), view.access, slot);
  }
}

[[gnu::noinline]] void OperationUnit::check_overlaps_and_cache(std::span<const View> views) {
  // The sources come first, since they are read before the destination is written.
  for (const bool writes : {false, true}) {
    for (const View& view : views) {
      if ((view.access != Access::read) != writes) {
        continue;
      }
      if (view.memory == kGlobalMemory) {
        core_.cache.check(view);
      } else if (core_.overlaps.concerns(*view.buffer)) {
        for (const Span& span : view.spans) {
          core_.overlaps.check(*view.buffer, span.shifted(view.position), view.access);
        }
      }
    }
  }
}

[[gnu::noinline]] bool OperationUnit::leave_undefined(const PreparedOperation& prepared) {
  const std::span<const View> views = prepared.operation.all_views();
  // Where such an instruction reads and writes, and what it costs, may have followed its data.
  for (View source : prepared.family->resolves_each_time ? views : std::span<const View>{}) {
    if (source.access != Access::write) {
      require_defined(core_.reporter, source);
    }
  }
  if (views[0].elements * views[0].element_bytes <= *core_.most_computed_bytes) {
    return false;
  }
  for (const View& view : views) {
    Region& region = *view.buffer->region;
    if (const Range all = positions_of(view) & region.extent();
        view.access != Access::read && region.defined.find<true>(all) != all.end) {
      for_each_run(view, [&](Range run, int64_t) { region.forget(run & region.extent()); });
    }
  }
  return true;
}

[[gnu::noinline]] void OperationUnit::report_overflow(const Operation& operation, int64_t element) {
  core_.made_not_finite = true;
  ++core_.overflows;
  Finding* finding = core_.reporter.report(FindingKind::numeric_overflow, Severity::warning);
  if (finding == nullptr) {
    return;
  }
  const View& view = operation.views[0];
  const int64_t byte = element * view.element_bytes;
  int64_t offset = 0;
  for_each_run(view, [&](Range run, int64_t before) {
    if (before <= byte && byte < before + run.size()) {
      offset = run.begin + byte - before - view.buffer->position;
    }
  });
  core_.reporter.name_bytes(finding->site, view.buffer->id, {offset, offset + view.element_bytes});
  core_.reporter.word_overflow(*finding, operation.type,
                               fmt::format(", first at element {} of '{}'",
                                           offset / view.element_bytes, finding->site.buffer));
}

}  // namespace npusim
