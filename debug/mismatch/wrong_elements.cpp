#include "debug/mismatch/wrong_elements.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "isa/numbers.h"
#include "traces/text.h"

namespace npusim::debug {
namespace {

constexpr int64_t kMostMapRows = 128;
constexpr int64_t kMostMapColumns = 256;
constexpr size_t kMostSamples = 256;
/// Fewer wrong elements share a factor or a shift by chance.
constexpr int64_t kLeastForRule = 4;
/// Errors of up to so many times the tolerance may be rounding.
constexpr double kNearTolerance = 4;

ErrorMap empty_map(const Shape& shape, int64_t elements) {
  ErrorMap map;
  const bool is_matrix = !shape.empty() && shape.back() > 1 && shape.back() < elements;
  // A vector folds into rows of a power of two, as tiles mostly are.
  const auto fold =
      std::bit_ceil(static_cast<uint64_t>(std::sqrt(static_cast<double>(2 * elements))));
  map.columns = is_matrix ? shape.back() : std::min(elements, static_cast<int64_t>(fold));
  map.rows = divide_up(elements, map.columns);
  map.cell_rows = divide_up(map.rows, kMostMapRows);
  map.cell_columns = divide_up(map.columns, kMostMapColumns);
  map.wrong.resize(divide_up(map.rows, map.cell_rows) * divide_up(map.columns, map.cell_columns));
  map.errors.resize(map.wrong.size());
  return map;
}

/// The step between neighbouring floats, as a share of their size.
double precision_of(DType type) {
  return type == DType::f16    ? 0x1p-10
         : type == DType::bf16 ? 0x1p-7
         : type == DType::f32  ? 0x1p-23
                               : 0x1p-52;
}

/// Such as "the last 3 rows (97..99)".
std::string part_of_axis(Range part, int64_t length, const std::string& noun) {
  const std::string indices = part.size() == 1 ? std::to_string(part.begin)
                                               : fmt::format("{}..{}", part.begin, part.end - 1);
  if (part.begin != 0 && part.end != length) {
    return fmt::format("{}{} {}", noun, part.size() == 1 ? "" : "s", indices);
  }
  return fmt::format("the {} {} ({})", part.begin == 0 ? "first" : "last",
                     part.size() == 1 ? noun : traces::counted(part.size(), noun), indices);
}

}  // namespace

WrongElements::WrongElements(const Compared& compared)
    : compared_(compared),
      map_(empty_map(compared.actual.shape(), compared.actual.elements())),
      extents_(compared.actual.shape().size(), {INT64_MAX, 0}) {
  Range run;
  Comparison comparison{.type = compared.actual.type(),
                        .tolerance = compared.tolerance,
                        .expected_type = compared.expected.type(),
                        .on_mismatch = [&](const Mismatch& mismatch) {
                          if (mismatch.index != run.end) {
                            indices_.add(std::exchange(run, {mismatch.index, mismatch.index}));
                          }
                          ++run.end;
                          add(mismatch);
                        }};
  comparison.add(compared.actual.bytes(), compared.expected.bytes());
  indices_.add(run);
}

void WrongElements::add(const Mismatch& mismatch) {
  const Shape& shape = compared_.actual.shape();
  int64_t rest = mismatch.index;
  for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    const int64_t index = rest % shape[axis];
    extents_[axis] = {std::min(extents_[axis].begin, index),
                      std::max(extents_[axis].end, index + 1)};
  }
  const int64_t row = mismatch.index / map_.columns;
  const int64_t cell = row / map_.cell_rows * divide_up(map_.columns, map_.cell_columns) +
                       mismatch.index % map_.columns / map_.cell_columns;
  ++map_.wrong[cell];
  map_.errors[cell] = std::max(map_.errors[cell], mismatch.error);

  if (count_++ % sample_step_ == 0) {
    samples_.push_back(mismatch);
  }
  if (samples_.size() == kMostSamples) {
    size_t seen = 0;
    std::erase_if(samples_, [&](const Mismatch&) { return seen++ % 2 != 0; });
    sample_step_ *= 2;
  }

  const DType type = compared_.actual.type();
  const double actual = to_double(type, mismatch.actual);
  const double expected = to_double(compared_.expected.type(), mismatch.expected);
  zeros_ += actual == 0 ? 1 : 0;
  not_finite_ += std::isfinite(actual) ? 0 : 1;
  const auto [rtol, atol] = compared_.tolerance;
  const double allowed = rtol + atol > 0  ? atol + rtol * std::fabs(expected)
                         : is_float(type) ? precision_of(type) * std::fabs(expected)
                                          : 0;
  most_excess_ = std::max(
      most_excess_, mismatch.error < HUGE_VAL && allowed > 0 ? mismatch.error / allowed : HUGE_VAL);

  if (std::exchange(row_, row) != row) {
    row_ratios_ = {};
  }
  const double ratio = actual / expected;
  for (Ratios* ratios : {&ratios_, &row_ratios_}) {
    *ratios = std::isfinite(ratio) && ratio != 0
                  ? Ratios{std::min(ratios->least, ratio), std::max(ratios->most, ratio)}
                  : Ratios{-HUGE_VAL, HUGE_VAL};
  }
  widest_row_ = std::max(
      widest_row_, (row_ratios_.most - row_ratios_.least) / std::max(std::fabs(ratio - 1), 1e-30));
  widest_row_ = std::isfinite(ratio) ? widest_row_ : HUGE_VAL;
}

bool agree(const Compared& compared, int64_t actual, int64_t expected) {
  const auto element = [](const Tensor& tensor, int64_t index) {
    return tensor.bytes().subspan(index * size_of(tensor.type()), size_of(tensor.type()));
  };
  if (expected < 0 || expected >= compared.expected.elements()) {
    return false;
  }
  Comparison one{compared.actual.type(), compared.tolerance, compared.expected.type()};
  one.add(element(compared.actual, actual), element(compared.expected, expected));
  return one.matches();
}

/// The nearest k for which nearly all samples hold what is expected k elements further on.
std::optional<int64_t> WrongElements::find_shift() const {
  constexpr int64_t kFarthest = 1 << 16;
  const int64_t elements = compared_.actual.elements();
  const auto fits = [&](int64_t shift) {
    // Some may have come from outside the tensor, or from another tile.
    const int64_t most_misses = std::ssize(samples_) / 4;
    int64_t misses = 0;
    return std::ranges::all_of(samples_, [&](const Mismatch& sample) {
      return agree(compared_, sample.index, sample.index + shift) || ++misses <= most_misses;
    });
  };
  for (int64_t distance = 1; distance < std::min(elements, kFarthest); ++distance) {
    for (const int64_t shift : {distance, -distance}) {
      const auto is_shifted = [&](size_t quarter) {
        const int64_t index = samples_[quarter * samples_.size() / 4].index;
        return agree(compared_, index, index + shift);
      };
      if ((is_shifted(1) || is_shifted(3)) && fits(shift)) {
        return shift;
      }
    }
  }
  return std::nullopt;
}

void WrongElements::add_patterns_of_place(std::vector<Pattern>& patterns) const {
  const Shape& shape = compared_.actual.shape();
  std::vector<std::string> parts;
  for (size_t axis = 0; axis < shape.size() && count_ > 1; ++axis) {
    const std::string noun = shape.size() == 1          ? "element"
                             : axis + 1 == shape.size() ? "column"
                             : axis + 2 == shape.size() ? "row"
                                                        : fmt::format("axis-{} slice", axis);
    if (2 * extents_[axis].size() <= shape[axis]) {
      parts.push_back(part_of_axis(extents_[axis], shape[axis], noun));
    }
  }
  if (!parts.empty()) {
    patterns.push_back({"place", fmt::format("lie in {}", fmt::join(parts, " and "))});
  }
}

void WrongElements::add_patterns_of_value(std::vector<Pattern>& patterns) const {
  // A common factor varies by rounding alone: little, beside how far it is from 1.
  constexpr double kSteady = 0.25;
  const bool has_tolerance = compared_.tolerance.rtol + compared_.tolerance.atol > 0;
  const double middle = (ratios_.least + ratios_.most) / 2;
  const bool is_one_factor = ratios_.most - ratios_.least <=
                                 0.01 * std::min(std::fabs(middle), 25 * std::fabs(middle - 1)) &&
                             std::isfinite(middle);
  const bool has_rows = compared_.actual.shape().size() > 1 &&
                        count_ >= kLeastForRule * map_.rows && widest_row_ <= kSteady &&
                        ratios_.least > 0;
  if (most_excess_ <= kNearTolerance) {
    patterns.push_back(
        {"tolerance",
         has_tolerance
             ? fmt::format(
                   "are just past the tolerance, by at most {:.2g} times, as rounding may be",
                   std::ceil(10 * most_excess_) / 10)
             : fmt::format(
                   "differ only in their last bits, as rounding does; --rtol {:.0e} accepts "
                   "them",
                   2 * most_excess_ * precision_of(compared_.actual.type()))});
  } else if (zeros_ == count_) {
    patterns.push_back({"zero", "are 0"});
  } else if (not_finite_ == count_) {
    patterns.push_back({"not-finite", "are not finite"});
  } else if (count_ < kLeastForRule) {
    return;
  } else if (is_one_factor) {
    patterns.push_back({"scaled", fmt::format("are {:.4g} times what is expected", middle)});
  } else if (const std::optional<int64_t> shift = find_shift()) {
    patterns.push_back(
        {"shifted", fmt::format("are shifted by {}: each holds what is expected {} {}",
                                std::abs(*shift), traces::counted(std::abs(*shift), "element"),
                                *shift > 0 ? "later" : "earlier")});
  } else if (has_rows) {
    patterns.push_back(
        {"scaled", fmt::format("are off by one factor in each row, from {:.4g} to {:.4g}",
                               ratios_.least, ratios_.most)});
  }
}

}  // namespace npusim::debug
