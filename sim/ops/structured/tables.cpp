// npusim computes special functions without the chip's tables, but a kernel must still load them.
// The front end fills each with a number that stands for its contents.

#include <fmt/format.h>

#include <cstring>

#include "sim/ops/structured/family.h"

namespace npusim {
namespace {

void resolve_table(Resolver& resolver, Operation& operation) {
  structured::Setup setup(resolver, operation);
  if (setup.tensor_shape()) {
    setup.tensor(0, Access::read, operation.shape);
  }
}

int64_t check_table(const Operation& operation, OperationContext& context) {
  const View& table = operation.views[0];
  const uint64_t expected = operation.operands[1];
  const int size = table.element_bytes;
  for_each_run(table, [&](Range run, int64_t) {
    const std::byte* const first = table.buffer->region->host() + run.begin;
    const bool is_loaded = std::memcmp(first, &expected, size) == 0 &&
                           std::memcmp(first, first + size, run.size() - size) == 0;
    if (Finding* finding =
            is_loaded ? nullptr : context.reporter.report(FindingKind::uninitialized)) {
      const int64_t offset = table.position - table.buffer->position;
      context.reporter.name_bytes(finding->site, table.buffer->id, {offset, offset + run.size()});
      finding->message = fmt::format(
          "the table at byte {} of '{}' was never loaded, is another function's, or has been "
          "overwritten",
          offset, finding->site.buffer);
      finding->hint =
          "load this function's coefficients and table first, apart from all data and work areas";
    }
  });
  return kNoOverflow;
}

}  // namespace

// It has no results, and its time is part of the function's.
const OperationFamily families::kTable{resolve_table,
                                       check_table,
                                       [](const Operation&, UndefinedRanges) { return false; },
                                       {[](const Chip&, const Operation&) { return Cost{}; }}};

}  // namespace npusim
