#include "acl/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "acl/bound_launch.h"
#include "isa/chip/timing.h"
#include "isa/edit/splice.h"
#include "sim/timing/cache.h"
#include "sources/c/ascend_kernel.h"
#include "traces/text.h"

namespace npusim::acl {

Device::Device(const std::string& name, const Chip& chip, const Launch& options,
               Allocations& allocations, Findings& findings)
    : chip_(chip),
      options_(options),
      allocations_(allocations),
      findings_(findings),
      whole_(std::make_shared<Program>(Program{.name = name})),
      totals_(*whole_, chip),
      cache_(std::make_shared<const Cache>(chip.timing->shared.cache_bytes,
                                           chip.timing->dma.line_bytes)) {
  if (!options.listeners.empty()) {
    log_.emplace(std::ranges::any_of(options.listeners, &Listener::wants_detail));
  }
}

size_t Device::listing_of(const std::string& key, const Program& program) {
  std::string form = fmt::format("{} {}", key, program.instructions.size());
  for (const Buffer& buffer : program.buffers) {
    form += ' ' + buffer.name;
  }
  const auto [entry, is_new] = listings_.try_emplace(form, whole_->launches.size());
  if (is_new) {
    // The whole has no tensors of its own.
    Program listed = program;
    for (Buffer& buffer : listed.buffers) {
      buffer.role = is_bound(buffer.role) ? Buffer::Role::workspace : buffer.role;
    }
    whole_->dialect = program.dialect;
    edit::add_launch(*whole_, program.name, std::move(listed), {});
  }
  return entry->second;
}

void Device::launch(const sources::host::HostProgram::Kernel& kernel,
                    std::span<const std::byte> arguments, int64_t blocks, const Actor& actor,
                    const Origin& origin) {
  if (has_stopped()) {
    ++skipped_;
    return;
  }
  const sources::host::DeviceCode& code = kernel.code.get();
  const auto [entry, is_new] = kernels_.try_emplace(kernel.key, execution_.kernels.size());
  BoundLaunch bound(code, arguments, blocks, chip_, allocations_, findings_);
  const Program& program = bound.program();
  Launch own = launch_within(options_, program, cache_);
  own.bindings = bound.bind();
  own.lists_accesses = true;
  if (log_) {
    own.listeners.push_back(&*log_);
  }

  Simulation part = simulate(program, chip_, own);

  cache_ = part.leftovers.cache;
  bound.find_new_pointers(chip_, own, part);
  bound.finish(part, actor, origin);
  part.leftovers = {};
  if (is_new) {
    execution_.kernels.emplace_back();
    sources::c::note_composed_calls(code.shares, part.notes);
    for (const auto& [kind, compilation] : code.by_kind) {
      compilation.note_files();
      std::ranges::copy(compilation.kernel.warnings, std::back_inserter(part.notes));
    }
  }
  if (KernelRecord& slowest = execution_.kernels[entry->second];
      is_new || (part.completed && part.timing.cycles > slowest.simulation.timing.cycles)) {
    slowest = {execution_.launches.size(), std::make_shared<const Program>(program), part};
  }
  LaunchRecord& record = execution_.launches.emplace_back(LaunchRecord{
      entry->second, blocks, actor.moment->stream, part.timing.cycles, part.completed});
  cycles_ += record.cycles;

  Logged logged{listing_of(kernel.key, program), totals_.now};
  std::ranges::transform(part.timing.cores, std::back_inserter(logged.places), &CoreTiming::place);
  totals_.make_room(logged.places);
  totals_.add(whole_->launches[logged.listing], std::move(part));
  for (Finding& finding : std::exchange(totals_.whole.findings, {})) {
    record.findings.push_back(findings_.keep(std::move(finding)));
  }
  if (log_) {
    logged_.push_back(std::move(logged));
  }
}

void Device::replay_events() {
  for (Listener* listener : options_.listeners) {
    listener->on_begin(*whole_, chip_, totals_.places());
    log_->rewind();
    for (const Logged& launch : logged_) {
      Relay relay(*listener, whole_->launches[launch.listing], totals_.cores_of(launch.places),
                  launch.start);
      log_->replay(relay);
    }
    listener->on_end(totals_.whole.timing);
  }
}

Execution Device::finish() && {
  // Each launch has paid for its own start.
  totals_.finish(cycles_ - totals_.now);
  replay_events();
  execution_.program = whole_;
  execution_.whole = std::move(totals_.whole);
  if (skipped_ != 0) {
    execution_.whole.notes.push_back(
        fmt::format("{} after the one that stopped did not run",
                    skipped_ == 1 ? "the launch" : traces::grouped(skipped_) + " launches"));
  }
  return std::move(execution_);
}

}  // namespace npusim::acl
