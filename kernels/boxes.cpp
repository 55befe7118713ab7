#include "kernels/boxes.h"

namespace npusim {

Axes merge_axes(const std::vector<Value>& shape, const Value& reversed_bits) {
  Axes axes{};
  Value is_reversed = 0;
  for (size_t index = 0; index < shape.size(); ++index) {
    const Value bit = select(shape[index] == 1, is_reversed, (reversed_bits >> index) & 1);
    const Value is_new = bit != is_reversed;
    for (size_t level = index; level > 0; --level) {
      axes[level].extent = select(is_new, axes[level - 1].extent, axes[level].extent);
    }
    axes[0].extent = select(is_new, 1, axes[0].extent) * shape[index];
    is_reversed = bit;
  }
  for (size_t level = 0; level < axes.size(); ++level) {
    axes[level].is_reversed = is_reversed ^ (level % 2);
  }
  return axes;
}

Boxes::Boxes(Kernel& kernel, const Axes& axes, const Value& room, const std::vector<int64_t>& units)
    : kernel_(kernel) {
  Value stride = 1;
  for (int level = 0; level < kMostReversedRank; ++level) {
    const Axis& axis = axes[level];
    Cut& cut = cuts_[level] = {.axis = axis, .stride = stride, .length = 1, .steps = axis.extent};
    if (level < std::ssize(units)) {
      // The fewest steps that fit, and the shortest box for that many: the overlap stays small.
      const int64_t unit = units[level];
      const Value fitting = select(size_ == stride, min(floor_div(room, size_), axis.extent), 1);
      cut.steps = ceil_div(axis.extent, max(floor_div(fitting, unit), 1) * unit);
      cut.length = round_up(ceil_div(axis.extent, cut.steps), unit);
    }
    count_ = count_ * cut.steps;
    size_ = size_ * cut.length;
    origin_ = origin_ + axis.is_reversed * (axis.extent - cut.length) * stride;
    stride = stride * axis.extent;
  }
  are_adjacent_ = count_ * size_ == stride;
}

Value Boxes::locate(const Value& box, bool in_source) const {
  if (!in_source && are_adjacent_.known() == 1) {
    return box * size_;
  }
  // Only branches that are decided at run time need variables.
  const bool is_known = count_.known().has_value();
  const auto hold = [&](const Value& value) {
    return is_known ? value : kernel_.variable(DType::i64, value);
  };
  const auto update = [&](Value& held, const Value& value) {
    is_known ? void(held = value) : kernel_.assign(held, value);
  };
  Value start = hold(in_source ? origin_ : 0);
  Value rest = hold(box);
  Value boxes = 1;
  for (const Cut& cut : cuts_) {
    boxes = boxes * cut.steps;
    const bool is_outermost = is_known && boxes.known() == count_.known();
    const Value stride =
        in_source ? select(cut.axis.is_reversed, -cut.stride, cut.stride) : cut.stride;
    kernel_.if_then(cut.steps > 1, [&] {
      const Value outer = is_outermost ? 0 : floor_div(rest, cut.steps);
      Value index = (rest - outer * cut.steps) * cut.length;
      if (cut.length.known() != 1 && are_adjacent_.known() != 1) {
        index = min(index, cut.axis.extent - cut.length);
      }
      update(start, start + index * stride);
      update(rest, outer);
    });
  }
  return start;
}

void Boxes::reverse(const Array& to, const Array& from) const {
  reverse_axis(kMostReversedRank - 1, to, from);
}

void Boxes::reverse_axis(int level, const Array& to, const Array& from) const {
  if (level < 0) {
    kernel_.store(to, 0, kernel_.load(from));
    return;
  }
  const Cut& cut = cuts_[level];
  const Value step = cut.stride * size_of(to.type);
  const Value bytes = cut.length * step;
  const Value source =
      kernel_.variable(DType::i64, from.address + cut.axis.is_reversed * (bytes - step));
  const Value advance = select(cut.axis.is_reversed, -step, step);
  const auto slice = [&](const Value& offset) {
    reverse_axis(level - 1, {to.address + offset, to.type}, {source, to.type});
    kernel_.assign(source, source + advance);
  };
  kernel_.for_range(0, bytes, slice, {.step = step});
}

}  // namespace npusim
