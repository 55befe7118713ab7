#include "sim/execute/scalar_memory.h"

#include "isa/numbers.h"
#include "sim/timing/cost.h"

namespace npusim {

ScalarMemory::ScalarMemory(CoreContext& core, const DecodedProgram& decoded, int64_t& cycles)
    : core_(core),
      decoded_(decoded),
      cycles_(cycles),
      sites_(decoded.memory_sites.size()),
      books_(sites_.size()) {}

ScalarMemory::Target ScalarMemory::check(uint32_t site, uint64_t address, DType type,
                                         Access access) {
  // Bounds the searches through the open sites in straight-line code.
  constexpr size_t kMostOpenSites = 64;
  LiveBuffer& buffer = core_.buffers.at(address);
  if (open_.size() >= kMostOpenSites || (access == Access::write && buffer.region->read_only())) {
    close_sites();
  }
  close(site);
  core_.resolver.admit(buffer, access);
  const int64_t offset = offset_of(address);
  const Range reach{0, size_of(type)};
  const Range bytes = reach.shifted(buffer.position + offset);
  const bool exists = bytes.meets(buffer.region->extent());
  const bool in_bounds = exists && buffer.holds(offset, reach, false);
  if (!in_bounds) {
    core_.buffers.report_overrun(buffer, offset, reach, access == Access::write);
    if (!exists && buffer.memory != kGlobalMemory) {
      core_.reporter.stop();
    }
  }
  if (!buffer.region->is_stack && bytes.begin % reach.end != 0) {
    core_.resolver.require_alignment({.buffer = &buffer,
                                      .memory = buffer.memory,
                                      .address = buffer.address + offset,
                                      .position = bytes.begin,
                                      .element_bytes = size_of(type)},
                                     reach.end);
  }
  core_.races.check({kScalarPipe, core_.reporter.instruction()}, buffer, Span::of(bytes), access);
  sites_[site].cost = scalar_access_cost(core_.chip, buffer.memory, access == Access::write);
  cycles_ += sites_[site].cost;
  books_[site].total_cycles += sites_[site].cost;
  return {buffer, bytes, in_bounds};
}

uint64_t ScalarMemory::load(uint32_t site, uint64_t address, DType type, Taint& taint) {
  const Target target = check(site, address, type, Access::read);
  Region& region = *target.buffer.region;
  taint = kDefined;
  if (!region.defined.contains(target.bytes)) {
    settle_stores(region);
    region.poison(target.bytes);
    if (target.in_bounds && !region.defined.contains(target.bytes)) {
      taint = DefinednessTracker::origin_of(target.buffer, target.bytes);
    }
  }
  if (core_.definedness.is_in_doubt(region, target.bytes)) {
    taint = target.buffer.id;
  }
  uint64_t bits = 0;
  region.read(target.bytes, reinterpret_cast<std::byte*>(&bits));
  record(site, target.buffer, target.bytes, Access::read);
  if (taint == kDefined && !core_.definedness.is_in_doubt(region, region.extent())) {
    open(site, target, Access::read);
  }
  return visit_type(
      type, [&](auto element) { return to_register(from_register<StorageOf<element()>>(bits)); });
}

void ScalarMemory::store(uint32_t site, uint64_t address, DType type, uint64_t value, Taint taint) {
  if (taint != kDefined) {
    close_sites();
  }
  const Target target = check(site, address, type, Access::write);
  target.buffer.region->write(target.bytes, reinterpret_cast<const std::byte*>(&value));
  core_.races.settle({kScalarPipe, core_.reporter.instruction()});
  record(site, target.buffer, target.bytes, Access::write);
  if (taint == kDefined) {
    open(site, target, Access::write);
  } else {
    core_.definedness.spoil(target.buffer, target.bytes, taint);
  }
}

/// Issue orders a scalar access before later instructions, except a store on a chip with flags.
bool ScalarMemory::must_record(const Region& region, Access access) const {
  return (region.is_shared() && !(core_.is_independent && region.preloaded)) ||
         core_.races.deferring() ||
         (access == Access::write && core_.chip.ordering == Ordering::flags && !region.is_stack);
}

void ScalarMemory::record(uint32_t site, const LiveBuffer& buffer, Range bytes, Access access) {
  if (access == Access::write) {
    core_.definedness.define(*buffer.region, Span::of(bytes));
  }
  if (must_record(*buffer.region, access)) {
    core_.clocks.tick(kScalarPipe);
    core_.races.record({kScalarPipe, decoded_.memory_sites[site]}, buffer, Span::of(bytes), access,
                       0);
  }
}

void ScalarMemory::open(uint32_t site, const Target& target, Access access) {
  constexpr int64_t kNearbyBytes = 1024;
  LiveBuffer& buffer = target.buffer;
  Region& region = *buffer.region;
  if (!target.in_bounds || !region.on_host(target.bytes) ||
      (!region.is_stack && target.bytes.begin % target.bytes.size() != 0)) {
    return;
  }
  const int64_t start = target.bytes.begin - buffer.in_lane(target.bytes.begin - buffer.position);
  Range safe = Range{start, start + buffer.size} & Range{0, region.host_bytes()};
  const bool tracks =
      must_record(region, access) ||
      (access == Access::write && !region.defined.contains(Range{target.bytes.begin, safe.end}));
  if (tracks || !region.defined.contains(Range{safe.begin, target.bytes.begin})) {
    safe.begin = target.bytes.end;
  }
  if (region.is_shared()) {
    safe.end = std::min(safe.end, target.bytes.end + 256 * kNearbyBytes);
  }
  if (access == Access::read) {
    safe.end = region.defined.find<false>({target.bytes.end, safe.end});
  }
  if (!safe.empty() && !core_.races.is_quiet(buffer, safe, access)) {
    safe = safe & Range{target.bytes.end, target.bytes.end + kNearbyBytes};
    if (!core_.races.is_quiet(buffer, safe, access)) {
      return;
    }
  }
  const int64_t size = target.bytes.size();
  // The access just made is repeatable unless it raced, or another core may have written there.
  if (safe.begin == target.bytes.end && (access == Access::read || !region.is_shared()) &&
      core_.races.is_quiet(buffer, target.bytes, access)) {
    safe.begin = target.bytes.begin;
  }
  safe.begin += (target.bytes.end - safe.begin) & (size - 1);
  safe.end -= (safe.end - target.bytes.end) & (size - 1);
  ScalarSite& window = sites_[site];
  window.low = address_of(buffer.id, safe.begin - buffer.position);
  window.limit = window.low + safe.size();
  window.next = tracks ? window.low + (target.bytes.end - safe.begin) : window.limit;
  window.host = region.host() + safe.begin;
  Book& book = books_[site];
  if (book.buffer == nullptr) {
    open_.push_back(site);
  }
  book = {&buffer, access, tracks, target.bytes.end, book.total_cycles};
}

void ScalarMemory::close(uint32_t site) {
  ScalarSite& window = sites_[site];
  Book& book = books_[site];
  if (book.tracks) {
    const Range bytes{book.recorded, book.buffer->position + offset_of(window.next)};
    if (!bytes.empty()) {
      record(site, *book.buffer, bytes, book.access);
    }
  }
  cycles_ += window.cycles;
  book.total_cycles += window.cycles;
  book.tracks = false;
  window = {};
}

void ScalarMemory::close_open_sites() {
  for (const uint32_t site : open_) {
    close(site);
    books_[site].buffer = nullptr;
  }
  open_.clear();
}

void ScalarMemory::settle_stores(const Region& region) {
  for (const uint32_t site : open_) {
    if (books_[site].tracks && books_[site].access == Access::write &&
        books_[site].buffer->region == &region) {
      close(site);
    }
  }
}

}  // namespace npusim
