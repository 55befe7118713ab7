#include "sim/check/core_overlap.h"

#include <fmt/format.h>

#include <algorithm>

namespace npusim {
namespace {

using Kind = SharedAccess::Kind;

void move_accesses(std::vector<SharedAccess>& from, std::vector<SharedAccess>& to,
                   int64_t segment) {
  for (SharedAccess& access : from) {
    if (access.region->scope == Memory::Scope::chip) {
      access.segment = segment;
      to.push_back(access);
    }
  }
  from.clear();
}

/// The first stretch of the span's bytes in `first` that meets `second`.
Range first_in_both(const Span& span, const ByteSet& first, const ByteSet& second) {
  Range found;
  if (second.first_within(span).empty()) {
    return found;
  }
  for (int64_t i = 0; i < span.count && found.empty(); ++i) {
    first.for_each<true>(span.run(i), [&](Range range) {
      found = found.empty() && second.meets(range) ? range : found;
    });
  }
  return found;
}

std::string_view verb(const SharedAccess& access) {
  return access.kind == Kind::read    ? "reads"
         : access.kind == Kind::write ? "writes"
         : access.guard.is_locked     ? "accesses, under the lock,"
                                      : "atomically updates";
}

/// Calls `visit(own, earlier)` with the accesses of each segment in turn, and those before them.
template <class Visit>
void for_each_segment(std::span<const SharedAccess* const> accesses, Visit visit) {
  for (size_t first = 0, last = 0; first < accesses.size(); first = last) {
    while (last < accesses.size() && accesses[last]->segment == accesses[first]->segment) {
      ++last;
    }
    visit(accesses.subspan(first, last - first), accesses.first(first));
  }
}

/// Whether every write since the last barrier left the bytes as they began.
bool is_unaltered(const Region& region, const ByteSet& changed, Range range) {
  return range.end <= std::ssize(region.original) && !changed.meets(range) &&
         std::equal(region.host() + range.begin, region.host() + range.end,
                    region.original.begin() + range.begin);
}

}  // namespace

void CoreOverlapChecker::add(std::vector<SharedAccess> accesses) {
  ++segments_;
  for (SharedAccess& access : accesses) {
    access.segment = segments_;
    clusters_[access.block / cluster_].fresh.push_back(access);
    if (access.kind == Kind::read) {
      continue;
    }
    Range& stored = writes_[access.region]
                        .stores.try_emplace(access.instruction, access.span.bounds())
                        .first->second;
    stored = {std::min(stored.begin, access.span.start), std::max(stored.end, access.span.end())};
  }
}

void CoreOverlapChecker::check_pair(SharedAccess earlier, SharedAccess later) {
  later.region->require_fixed_order();
  later.segment = earlier.segment + 1;
  can_signal_ = true;
  check_region(std::array<const SharedAccess*, 2>{&earlier, &later});
  can_signal_ = false;
}

std::string CoreOverlapChecker::who(const SharedAccess& access) const {
  const std::string core = name_of_core(chip_, places_, access.core);
  const bool is_first = has_other_kinds(chip_, places_) ? access.block == places_[access.core].team
                                                        : access.block == access.core;
  return is_first ? core : fmt::format("block {} on {}", access.block, core);
}

void CoreOverlapChecker::settle(int64_t index, Cluster& cluster) {
  check(cluster.fresh);
  for (const SharedAccess& access : cluster.fresh) {
    if (access.region->scope == Memory::Scope::cluster) {
      writes_[access.region].changed.clear();
    }
  }
  move_accesses(cluster.fresh, cluster.settled, index);
}

void CoreOverlapChecker::cluster_synced(int64_t block) {
  settle(block / cluster_, clusters_[block / cluster_]);
}

void CoreOverlapChecker::group_synced(int64_t block, bool is_only_group) {
  const int64_t group = block / group_;
  const auto first = clusters_.lower_bound(group * group_ / cluster_);
  const auto last = clusters_.upper_bound(((group + 1) * group_ - 1) / cluster_);
  std::vector<SharedAccess> accesses;
  for (auto cluster = first; cluster != last; ++cluster) {
    settle(cluster->first, cluster->second);
    move_accesses(cluster->second.settled, accesses, cluster->first);
  }
  clusters_.erase(first, last);
  check(accesses);
  if (!is_only_group) {
    return move_accesses(accesses, groups_[group], group);
  }
  for (auto& [region, history] : writes_) {
    history.written.clear();
    history.changed.clear();
  }
}

void CoreOverlapChecker::finish() {
  while (!clusters_.empty()) {
    group_synced(clusters_.begin()->first * cluster_, false);
  }
  std::vector<SharedAccess> accesses;
  for (auto& [group, settled] : groups_) {
    move_accesses(settled, accesses, group);
  }
  check(accesses);
}

void CoreOverlapChecker::check(const std::vector<SharedAccess>& accesses) {
  if (accesses.empty() || accesses.front().segment == accesses.back().segment) {
    return;
  }
  std::map<uint32_t, std::vector<const SharedAccess*>> by_region;
  for (const SharedAccess& access : accesses) {
    by_region[access.region->index].push_back(&access);
  }
  for (const auto& [index, of_region] : by_region) {
    if (std::ranges::any_of(
            of_region, [](const SharedAccess* access) { return access->kind != Kind::read; })) {
      check_region(of_region);
    }
  }
}

bool CoreOverlapChecker::stores_lines(const SharedAccess& access) const {
  return access.pipe == kScalarPipe && access.kind == Kind::write && chip_.has_data_cache();
}

void CoreOverlapChecker::check_region(std::span<const SharedAccess* const> accesses) {
  const Region& region = *accesses.front()->region;
  std::array<ByteSet, 3> touched;
  const bool has_line_stores = std::ranges::any_of(
      accesses, [&](const SharedAccess* access) { return stores_lines(*access); });
  // The lines that anything writes to, and those that a scalar unit does.
  ByteSet written_lines;
  ByteSet stored_lines;
  const auto atomic = std::ranges::find(accesses, Kind::atomic, &SharedAccess::kind);
  const bool mixes_guards = std::any_of(atomic, accesses.end(), [&](const SharedAccess* access) {
    return access->kind == Kind::atomic && access->guard != (*atomic)->guard;
  });
  std::map<Guard, ByteSet> guarded;
  const int64_t reports_before = maybe_benign_.reports();
  for_each_segment(accesses, [&](auto segment, auto earlier) {
    for (const SharedAccess* access : segment) {
      Range bytes;
      for (const Kind kind : {Kind::write, Kind::atomic, Kind::read}) {
        const ByteSet& others = touched[static_cast<size_t>(kind)];
        if (!bytes.empty() || (kind == access->kind && kind != Kind::write)) {
          continue;
        }
        const bool equal_bytes_pass = kind == access->kind && region.has_history();
        bytes = region.extent() &
                (equal_bytes_pass ? first_in_both(access->span, others, writes_[&region].changed)
                                  : others.first_within(access->span));
        if (!bytes.empty()) {
          report(*access, bytes, earlier, kind, false);
        }
      }
      for (const auto& [guard, others] : guarded) {
        if (bytes.empty() && access->kind == Kind::atomic && !guard.protects_from(access->guard)) {
          bytes = region.extent() & others.first_within(access->span);
          if (!bytes.empty()) {
            report(*access, bytes, earlier, Kind::atomic, false);
          }
        }
      }
      if (bytes.empty() && has_line_stores && access->kind != Kind::read) {
        bytes = region.extent() &
                (stores_lines(*access) ? written_lines : stored_lines).first_within(access->span);
        if (!bytes.empty()) {
          report(*access, bytes, earlier, Kind::write, true);
        }
      }
    }
    for (const SharedAccess* access :
         segment.back() == accesses.back() ? segment.first(0) : segment) {
      touched[static_cast<size_t>(access->kind)].add(access->span);
      if (mixes_guards && access->kind == Kind::atomic) {
        guarded[access->guard].add(access->span);
      }
      if (has_line_stores && access->kind != Kind::read) {
        for_each_run(access->span, [&](Range run) {
          if (run = run & region.extent(); !run.empty()) {
            run = whole_lines(run, chip_.scalar_line_bytes);
            written_lines.add(run);
            stored_lines.add(stores_lines(*access) ? run : Range{});
          }
        });
      }
    }
  });
  if (maybe_benign_.reports() != reports_before) {
    collect_racy_bytes(accesses);
  }
}

void CoreOverlapChecker::collect_racy_bytes(std::span<const SharedAccess* const> accesses) {
  const Region& region = *accesses.front()->region;
  const auto for_each_written = [](auto segment, auto visit) {
    for (const SharedAccess* access : segment) {
      if (access->kind != Kind::read) {
        for_each_run(access->span, visit);
      }
    }
  };
  ByteSet by_one;
  ByteSet by_several;
  for_each_segment(accesses, [&](auto segment, auto) {
    for_each_written(segment, [&](Range run) {
      by_one.for_each<true>(run, [&](Range range) { by_several.add(range); });
    });
    for_each_written(segment, [&](Range run) { by_one.add(run); });
  });
  const auto mark = [&](int64_t block, Range range) {
    if (!is_unaltered(region, writes_[&region].changed, range)) {
      racy_.add(region.index, block, range);
    }
  };
  for_each_segment(accesses, [&](auto segment, auto) {
    ByteSet own;
    for_each_written(segment, [&](Range run) { own.add(run); });
    for (const SharedAccess* access : segment) {
      const auto mark_read = [&](Range range) { mark(access->block, range); };
      for_each_run(access->kind == Kind::read ? access->span : Span{.count = 0}, [&](Range run) {
        by_several.for_each<true>(run, mark_read);
        by_one.for_each<true>(run, [&](Range range) { own.for_each<false>(range, mark_read); });
      });
    }
  });
  if (region.is_input) {
    by_several.for_each<true>(region.extent(),
                              [&](Range range) { mark(RacyBytes::kEveryBlock, range); });
  }
}

void CoreOverlapChecker::report(const SharedAccess& access, Range bytes,
                                std::span<const SharedAccess* const> earlier, Kind rival,
                                bool by_line) {
  access.region->require_fixed_order();
  const bool may_be_benign =
      !by_line && (access.kind == Kind::read || rival == Kind::read || access.region->is_input);
  Reporter& reporter = may_be_benign ? maybe_benign_ : reporter_;
  reporter.at(access.instruction);
  Finding* finding = reporter.report(FindingKind::core_overlap, Severity::error, access.buffer);
  if (finding == nullptr) {
    return;
  }
  const int64_t line = chip_.scalar_line_bytes;
  const Span sought = Span::of(by_line ? whole_lines(bytes, line) : bytes);
  const SharedAccess& other = **std::ranges::find_if(earlier, [&](const SharedAccess* candidate) {
    const bool conflicts =
        by_line
            ? candidate->kind != Kind::read && (stores_lines(access) || stores_lines(*candidate))
            : candidate->kind == rival && !candidate->guard.protects_from(access.guard);
    return conflicts && !first_overlap(candidate->span, sought).empty();
  });
  const Range theirs = first_overlap(other.span, sought);
  finding->site.core = access.core;
  finding->other = reporter_.site(other.instruction, other.core);
  reporter_.name_bytes(finding->site, access.buffer,
                       (by_line ? bytes : theirs).shifted(-access.buffer_position));
  reporter_.name_bytes(*finding->other, other.buffer, theirs.shifted(-other.buffer_position));
  finding->message = fmt::format("{} {} bytes {} to {} of '{}'", who(access), verb(access),
                                 finding->site.begin, finding->site.end, finding->site.buffer);
  const std::string rival_name =
      other.core == access.core ? fmt::format("its block {}", other.block) : who(other);
  if (by_line) {
    finding->message += fmt::format(
        ", in the {} B line that {} also writes by {}; a scalar store writes back its whole line",
        line, rival_name, reporter_.describe(other.instruction));
    finding->hint = fmt::format(
        "keep each core's scalar stores to {} B lines that no other core writes, or store by DMA",
        line);
    return;
  }
  finding->message += fmt::format(", which {} {} by {}, with no {} between them", rival_name,
                                  verb(other), reporter_.describe(other.instruction),
                                  can_signal_ ? "cross-core flag" : "barrier");
  if (access.outlives_lock || other.outlives_lock) {
    finding->message +=
        fmt::format("; {} may still be in flight when the lock is released",
                    reporter_.describe((access.outlives_lock ? access : other).instruction));
    finding->hint = "wait for it with `barrier all` before `unlock`";
    return;
  }
  if (access.kind == Kind::atomic && other.kind == Kind::atomic) {
    finding->hint =
        access.guard.is_locked || other.guard.is_locked
            ? "an atomic does not wait for the lock: take the lock for both, or make both atomic"
            : "only atomics of one operation and type commute: put `core_barrier all` between them";
    return;
  }
  if (can_signal_ && access.kind != other.kind) {
    const auto [write, use] = access.kind == Kind::write || other.kind == Kind::read
                                  ? std::pair(&access, &other)
                                  : std::pair(&other, &access);
    finding->hint = fmt::format(
        "a flag covers only its own pipe: put `set_core_flag {}, MODE, ID` after the write, and "
        "`wait_core_flag ID` before the other access; signal back from {} before writing again",
        chip_.pipes[write->pipe].name, chip_.pipes[use->pipe].name);
    return;
  }
  finding->hint =
      access.kind == other.kind
          ? "give each core whole blocks of its own; step a ragged tail back, or use atomic adds"
      : access.kind == Kind::read || other.kind == Kind::read
          ? "put `core_barrier all` between the write and the read"
          : "put `core_barrier all` between them";
}

}  // namespace npusim
