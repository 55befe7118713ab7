#include "sim/check/core_overlap.h"

#include <fmt/format.h>

#include <algorithm>

namespace npusim {
namespace {

using Kind = Claim::Kind;

void move_claims(std::vector<Claim>& from, std::vector<Claim>& to, int64_t party) {
  for (Claim& claim : from) {
    if (claim.region->scope == Memory::Scope::chip) {
      claim.party = party;
      to.push_back(claim);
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

std::string_view verb(Kind kind) {
  return kind == Kind::read    ? "reads"
         : kind == Kind::write ? "writes"
                               : "accesses, atomically or under the lock,";
}

std::string who(const Claim& claim) {
  return claim.block == claim.core ? fmt::format("core {}", claim.core)
                                   : fmt::format("block {} on core {}", claim.block, claim.core);
}

/// Calls `visit(own, earlier)` with the claims of each party in turn, and those before them.
template <class Visit>
void for_each_party(std::span<const Claim* const> claims, Visit visit) {
  for (size_t first = 0, last = 0; first < claims.size(); first = last) {
    while (last < claims.size() && claims[last]->party == claims[first]->party) {
      ++last;
    }
    visit(claims.subspan(first, last - first), claims.first(first));
  }
}

template <class Visit>
void for_each_run(const Span& span, Visit visit) {
  for (int64_t i = 0; i < span.count; ++i) {
    visit(span.run(i));
  }
}

/// Whether every write since the cores last met left the bytes as they began.
bool is_unaltered(const Region& region, Range range) {
  return range.end <= std::ssize(region.original) && !region.changed.meets(range) &&
         std::equal(region.host() + range.begin, region.host() + range.end,
                    region.original.begin() + range.begin);
}

Range whole_lines(Range range, int64_t line) {
  return {range.begin / line * line, rounded_up(range.end, line)};
}

}  // namespace

void CoreOverlapChecker::add(std::vector<Claim> claims) {
  ++parties_;
  for (Claim& claim : claims) {
    claim.party = parties_;
    clusters_[claim.block / cluster_].fresh.push_back(claim);
    if (claim.kind == Kind::read) {
      continue;
    }
    Range& stored =
        claim.region->stores.try_emplace(claim.instruction, claim.span.bounds()).first->second;
    stored = {std::min(stored.begin, claim.span.start), std::max(stored.end, claim.span.end())};
    if (independent_) {
      claim.region->defined.add(claim.span);
    }
  }
}

void CoreOverlapChecker::settle(int64_t index, Cluster& cluster) {
  check(cluster.fresh);
  for (const Claim& claim : cluster.fresh) {
    if (claim.region->scope == Memory::Scope::cluster) {
      claim.region->changed.clear();
    }
  }
  move_claims(cluster.fresh, cluster.settled, index);
}

void CoreOverlapChecker::cluster_met(int64_t block) {
  settle(block / cluster_, clusters_[block / cluster_]);
}

void CoreOverlapChecker::group_met(int64_t block, bool is_only_group) {
  const int64_t group = block / group_;
  const auto first = clusters_.lower_bound(group * group_ / cluster_);
  const auto last = clusters_.upper_bound(((group + 1) * group_ - 1) / cluster_);
  std::vector<Claim> claims;
  for (auto cluster = first; cluster != last; ++cluster) {
    settle(cluster->first, cluster->second);
    move_claims(cluster->second.settled, claims, cluster->first);
  }
  clusters_.erase(first, last);
  check(claims);
  if (!is_only_group) {
    move_claims(claims, groups_[group], group);
  }
}

void CoreOverlapChecker::finish() {
  while (!clusters_.empty()) {
    group_met(clusters_.begin()->first * cluster_, false);
  }
  std::vector<Claim> claims;
  for (auto& [group, settled] : groups_) {
    move_claims(settled, claims, group);
  }
  check(claims);
}

void CoreOverlapChecker::check(const std::vector<Claim>& claims) {
  if (claims.empty() || claims.front().party == claims.back().party) {
    return;
  }
  std::map<uint32_t, std::vector<const Claim*>> by_region;
  for (const Claim& claim : claims) {
    by_region[claim.region->index].push_back(&claim);
  }
  for (const auto& [index, region_claims] : by_region) {
    if (std::ranges::any_of(region_claims,
                            [](const Claim* claim) { return claim->kind != Kind::read; })) {
      check_region(region_claims);
    }
  }
}

bool CoreOverlapChecker::stores_lines(const Claim& claim) const {
  return claim.by_scalar_unit && claim.kind == Kind::write && chip_.scalar_line_bytes > 1;
}

void CoreOverlapChecker::check_region(std::span<const Claim* const> claims) {
  const Region& region = *claims.front()->region;
  std::array<ByteSet, 3> touched;
  ByteSet lines;
  const int64_t doubtful_before = doubtful_.reports();
  for_each_party(claims, [&](auto party, auto earlier) {
    for (const Claim* claim : party) {
      Range bytes;
      for (const Kind kind : {Kind::write, Kind::atomic, Kind::read}) {
        const ByteSet& others = touched[static_cast<size_t>(kind)];
        if (!bytes.empty() || (kind == claim->kind && kind != Kind::write)) {
          continue;
        }
        const bool equal_bytes_pass = kind == claim->kind && !independent_;
        bytes =
            region.extent() & (equal_bytes_pass ? first_in_both(claim->span, others, region.changed)
                                                : others.first_within(claim->span));
        if (!bytes.empty()) {
          report(*claim, bytes, earlier, kind, false);
        }
      }
      if (bytes.empty() && stores_lines(*claim) && !lines.first_within(claim->span).empty()) {
        report(*claim, lines.first_within(claim->span), earlier, Kind::write, true);
      }
    }
    for (const Claim* claim : party.back() == claims.back() ? party.first(0) : party) {
      touched[static_cast<size_t>(claim->kind)].add(claim->span);
      if (stores_lines(*claim)) {
        for_each_run(claim->span,
                     [&](Range run) { lines.add(whole_lines(run, chip_.scalar_line_bytes)); });
      }
    }
  });
  if (doubtful_.reports() != doubtful_before) {
    collect_doubts(claims);
  }
}

void CoreOverlapChecker::collect_doubts(std::span<const Claim* const> claims) {
  const Region& region = *claims.front()->region;
  const auto for_each_written = [](auto party, auto visit) {
    for (const Claim* claim : party) {
      if (claim->kind != Kind::read) {
        for_each_run(claim->span, visit);
      }
    }
  };
  ByteSet by_one;
  ByteSet by_several;
  for_each_party(claims, [&](auto party, auto) {
    for_each_written(party, [&](Range run) {
      by_one.for_each<true>(run, [&](Range range) { by_several.add(range); });
    });
    for_each_written(party, [&](Range run) { by_one.add(run); });
  });
  const auto doubt = [&](int64_t block, Range range) {
    if (!is_unaltered(region, range)) {
      doubts_.add(region.index, block, range);
    }
  };
  for_each_party(claims, [&](auto party, auto) {
    ByteSet own;
    for_each_written(party, [&](Range run) { own.add(run); });
    for (const Claim* claim : party) {
      const auto doubt_read = [&](Range range) { doubt(claim->block, range); };
      for_each_run(claim->kind == Kind::read ? claim->span : Span{.count = 0}, [&](Range run) {
        by_several.for_each<true>(run, doubt_read);
        by_one.for_each<true>(run, [&](Range range) { own.for_each<false>(range, doubt_read); });
      });
    }
  });
  if (region.is_input) {
    by_several.for_each<true>(region.extent(),
                              [&](Range range) { doubt(Doubts::kEveryBlock, range); });
  }
}

void CoreOverlapChecker::report(const Claim& claim, Range bytes,
                                std::span<const Claim* const> earlier, Kind rival, bool by_line) {
  if (independent_) {
    throw NeedsFixedOrder{};
  }
  const bool may_be_harmless =
      !by_line && (claim.kind == Kind::read || rival == Kind::read || claim.region->is_input);
  Reporter& reporter = may_be_harmless ? doubtful_ : reporter_;
  reporter.at(claim.instruction);
  Finding* finding = reporter.report(FindingKind::core_overlap, Severity::error, claim.buffer);
  if (finding == nullptr) {
    return;
  }
  const int64_t line = chip_.scalar_line_bytes;
  const Span sought = Span::of(by_line ? whole_lines(bytes, line) : bytes);
  const Claim& other = **std::ranges::find_if(earlier, [&](const Claim* candidate) {
    const bool conflicts = by_line ? stores_lines(*candidate) : candidate->kind == rival;
    return conflicts && !first_overlap(candidate->span, sought).empty();
  });
  const Range theirs = first_overlap(other.span, sought);
  finding->site.core = claim.core;
  finding->other = reporter_.site(other.instruction, other.core);
  reporter_.name_bytes(finding->site, claim.buffer,
                       (by_line ? bytes : theirs).shifted(-claim.buffer_position));
  reporter_.name_bytes(*finding->other, other.buffer, theirs.shifted(-other.buffer_position));
  finding->message = fmt::format("{} {} bytes {} to {} of '{}'", who(claim), verb(claim.kind),
                                 finding->site.begin, finding->site.end, finding->site.buffer);
  if (by_line) {
    finding->message +=
        fmt::format(", in the {} B line that {} stores to by {}; each writes back its whole line",
                    line, who(other), reporter_.describe(other.instruction));
    finding->hint =
        fmt::format("keep each core's scalar stores to its own {} B lines, or store by DMA", line);
    return;
  }
  finding->message += fmt::format(", which {} {} by {}, with no barrier between them", who(other),
                                  verb(other.kind), reporter_.describe(other.instruction));
  finding->hint =
      claim.kind == other.kind
          ? "give each core whole blocks of its own; step a ragged tail back, or use atomic adds"
          : "put `core_barrier all` between the write and the read";
}

}  // namespace npusim
