#include "isa/settings.h"

#include <algorithm>

namespace npusim {

SettingRule rule_of(Field field) {
  switch (field) {
    case Field::mask:
    case Field::bits:
    case Field::repeat:
    case Field::total:
    case Field::whole:
    case Field::length:
    case Field::pad:
    case Field::pad_value: return {Form::block};
    case Field::blk:
    case Field::rep:
    case Field::gap: return {.form = Form::block, .by_operand = true};
    case Field::count:
    case Field::cycle:
    case Field::image: return {Form::flat};
    case Field::pitch: return {.form = Form::flat, .by_operand = true};
    case Field::shape:
    case Field::stride0:
    case Field::stride1:
    case Field::stride2:
    case Field::stride3: return {.form = Form::tensor, .by_axis = true};
    case Field::strided:
    case Field::swap: return {Form::tensor};
    default: return {};
  }
}

bool takes_setting(const InstructionInfo& row, Form form, Field field) {
  using enum Opcode;
  const auto is = [&](auto... opcodes) { return ((row.opcode == opcodes) || ...); };
  const auto memory_operands = std::ranges::count_if(row.operands, is_memory_operand);
  const bool is_elementwise = row.family == Family::elementwise;
  const bool is_transfer = row.family == Family::transfer;
  const bool pools = is(vpool_sum, vpool_max, vpool_min);
  const bool merges = is(vmrgsort4, vmrgsort);
  const bool has_lanes = is_elementwise || (row.opcode >= vcmp_eq && row.opcode <= vcmps_ge) ||
                         is(vsel, vsels, vreduce, vgather, vbcb) ||
                         is(vcadd, vcmax, vcmin, vcgadd, vcgmax, vcgmin, vcpadd);
  if (!row.is_operation()) {
    return false;
  }
  switch (field) {
    case Field::type: return row.types != kUntyped;
    case Field::source_type: return row.has_source_type();
    case Field::rounding: return takes_rounding(row);
    case Field::mask:
    case Field::bits:
    case Field::blk:
    case Field::rep: return has_lanes;
    case Field::repeat:
      return has_lanes || merges || is(vnchwconv, vconcat, vextract, vrpsort16, vsort32);
    case Field::total: return has_lanes || is(vtranspose2d);
    case Field::count:
    case Field::shape:
    case Field::stride0:
    case Field::strided: return true;
    case Field::stride1:
    case Field::stride2:
    case Field::stride3:
      return static_cast<int>(field) - static_cast<int>(Field::stride0) < memory_operands;
    case Field::cycle: return is_elementwise && memory_operands > 1;
    case Field::swap: return is(copy);
    case Field::bursts: return is_transfer && form != Form::tensor;
    case Field::length:
    case Field::gap:
    case Field::pitch:
    case Field::atomic: return is_transfer;
    case Field::bypass: return is_transfer || row.cost == CostClass::transfer;
    case Field::pad:
    case Field::pad_value: return is(copy_pad);
    case Field::clamp: return is(vrsqrt, vexp, vln, vmul, vmuls, vconv, vconv_scaled);
    case Field::exponent: return is(vconv);
    case Field::whole: return is(vcadd, vcmax, vcmin);
    case Field::index: return is(vcmax, vcmin);
    case Field::pattern: return is(vreduce);
    case Field::relation:
    case Field::kinds: return is(vcmp_select);
    case Field::rows: return is(vtranspose2d, gather_rows, scatter_rows);
    case Field::step: return pools || is(vnchwconv);
    case Field::halves: return is(vnchwconv);
    case Field::part: return is(vconcat, vextract);
    case Field::lengths:
    case Field::exhaust: return merges;
    case Field::image:
    case Field::window:
    case Field::dilation:
    case Field::border: return pools;
  }
  return false;
}

bool takes_rounding(const InstructionInfo& row) {
  return (row.family == Family::elementwise && row.opcode != Opcode::vshr) ||
         row.opcode == Opcode::cvt || row.opcode == Opcode::round;
}

}  // namespace npusim
