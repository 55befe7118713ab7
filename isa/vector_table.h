#pragma once

// Rows of the instruction table for the vector unit and the DMA engines, and their settings;
// instructions.h explains the columns.

// clang-format off

/// One result for each element, in any addressing form.
#define NPUSIM_ELEMENTWISE_ROWS(ROW) \
  ROW(vadd,         "vadd",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded | accumulates, "a + b; integers wrap. Floats take any rounding mode.") \
  ROW(vsub,         "vsub",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded | accumulates, "a - b.") \
  ROW(vmul,         "vmul",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements | clamp, kRounded | accumulates, "a * b. With `clamp`, +0 if either is zero.") \
  ROW(vdiv,         "vdiv",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_divide,         kAnyForm, kElements | clamp, kRounded,              "a / b; integers truncate toward zero, and give 0 for a divisor of 0. With `clamp`, an infinity is its own reciprocal.") \
  ROW(vrem,         "vrem",         "WRR",  vector, kRemainder,      kVectorTypes,  vector_divide,         kAnyForm, kElements,         elementwise,           "The remainder of a / b, with the sign of a; a itself for an integer divisor of 0.") \
  ROW(vrems,        "vrems",        "WRv",  vector, kRemainder,      kVectorTypes,  vector_divide,         kAnyForm, kElements,         elementwise,           "As vrem, by the scalar.") \
  ROW(vhypot,       "vhypot",       "WRR",  vector, kRemainder,      kVectorFloats, vector_divide,         kAnyForm, kElements,         elementwise,           "sqrt(a * a + b * b), with no overflow on the way.") \
  ROW(vmin,         "vmin",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements | clamp, kRounded | accumulates, "The smaller value; a NaN if either is one. A `clamp` of 1 gives b if a > b, else a; one of 2 a number rather than a NaN.") \
  ROW(vmax,         "vmax",         "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements | clamp, kRounded | accumulates, "The larger value; a NaN if either is one. A `clamp` of 1 gives a if a > b, else b; one of 2 a number rather than a NaN.") \
  ROW(vand,         "vand",         "WRR",  vector, kArithmetic,     kIntegers,     vector_binary,         kAnyForm, kElements,         kRounded,              "Bitwise and.") \
  ROW(vor,          "vor",          "WRR",  vector, kArithmetic,     kIntegers,     vector_binary,         kAnyForm, kElements,         kRounded,              "Bitwise or.") \
  ROW(vxor,         "vxor",         "WRR",  vector, kArithmetic,     kIntegers,     vector_binary,         kAnyForm, kElements,         kRounded,              "Bitwise exclusive or.") \
  ROW(vands,        "vands",        "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         elementwise,           "As vand, with the scalar.") \
  ROW(vors,         "vors",         "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         elementwise,           "As vor, with the scalar.") \
  ROW(vxors,        "vxors",        "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         elementwise,           "As vxor, with the scalar.") \
  ROW(vboth,        "vboth",        "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if neither a nor b is 0, else 0.") \
  ROW(veither,      "veither",      "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a or b is not 0, else 0.") \
  ROW(vone_of,      "vone_of",      "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         elementwise,           "The number 1 if just one of a and b is 0, else 0.") \
  ROW(veq,          "veq",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a == b, else 0.") \
  ROW(vne,          "vne",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a != b, else 0.") \
  ROW(vlt,          "vlt",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a < b, else 0.") \
  ROW(vle,          "vle",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a <= b, else 0.") \
  ROW(vgt,          "vgt",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a > b, else 0.") \
  ROW(vge,          "vge",          "WRR",  vector, kArithmetic,     kVectorTypes,  vector_binary,         kAnyForm, kElements,         kRounded,              "The number 1 if a >= b, else 0.") \
  ROW(vadds,        "vadds",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "a + scalar.") \
  ROW(vsubs,        "vsubs",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "a - scalar.") \
  ROW(vrsubs,       "vrsubs",       "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "scalar - a.") \
  ROW(vmuls,        "vmuls",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | clamp, kRounded,              "a * scalar. With `clamp`, +0 if either is zero.") \
  ROW(vdivs,        "vdivs",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_divide,         kAnyForm, kElements | clamp, kRounded,              "As vdiv, by the scalar.") \
  ROW(vrdivs,       "vrdivs",       "WRv",  vector, kArithmetic,     kVectorFloats, vector_divide,         kAnyForm, kElements | clamp, kRounded,              "scalar / a. Takes `clamp`, as vdiv does.") \
  ROW(vmins,        "vmins",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | clamp, kRounded,              "As vmin, with the scalar.") \
  ROW(vmaxs,        "vmaxs",        "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | clamp, kRounded,              "As vmax, with the scalar.") \
  ROW(veqs,         "veqs",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a == scalar, else 0.") \
  ROW(vnes,         "vnes",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a != scalar, else 0.") \
  ROW(vlts,         "vlts",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a < scalar, else 0.") \
  ROW(vles,         "vles",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a <= scalar, else 0.") \
  ROW(vgts,         "vgts",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a > scalar, else 0.") \
  ROW(vges,         "vges",         "WRv",  vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The number 1 if a >= scalar, else 0.") \
  ROW(vshl,         "vshl",         "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         kRounded,              "Shift left by the scalar; a shift past the width leaves 0.") \
  ROW(vshr,         "vshr",         "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         elementwise,           "Shift right by the scalar; signed types keep their sign.") \
  ROW(vshr_round,   "vshr_round",   "WRv",  vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements, elementwise, "As vshr, plus the last bit that is shifted out.") \
  ROW(vaxpy,        "vaxpy",        "MSw",  vector, kArithmetic,     kVectorFloats, vector_binary,         kAnyForm, kElements,         kRounded,              "destination + a * scalar. The types are equal, or f32.f16.") \
  ROW(vmla,         "vmla",         "MSS",  vector, kArithmetic,     kVectorFloats, vector_ternary,        kAnyForm, kElements,         kRounded,              "destination + a * b. The types are equal, or f32.f16.") \
  ROW(vmadd,        "vmadd",        "MRR",  vector, kArithmetic,     kVectorFloats, vector_ternary,        kAnyForm, kElements,         kRounded,              "a * destination + b.") \
  ROW(vmuladd,      "vmuladd",      "WRRR", vector, kArithmetic,     kVectorFloats, vector_ternary,        kAnyForm, kElements,         kRounded,              "a * b + c.") \
  ROW(vcopy,        "vcopy",        "WR",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | each,  kRounded | moves_bits, "a, unchanged; a stride of 0 broadcasts.") \
  ROW(vabs,         "vabs",         "WR",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "The magnitude of a.") \
  ROW(vneg,         "vneg",         "WR",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements,         kRounded,              "-a.") \
  ROW(vsign,        "vsign",        "WR",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | clamp, kRounded,              "1 or -1 by the sign of a; 0 for a zero. With `clamp`, -1 for a NaN.") \
  ROW(vrelu,        "vrelu",        "WR",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kElements | clamp, kRounded,              "a where positive, else 0. A NaN stays one, except with `clamp`.") \
  ROW(vlrelu,       "vlrelu",       "WRv",  vector, kArithmetic,     kVectorFloats, vector_unary,          kAnyForm, kElements, elementwise, "a * scalar where a is negative, else a.") \
  ROW(vaddrelu,     "vaddrelu",     "WRR",  vector, kArithmetic,     kFusedTypes,   vector_binary,         kAnyForm, kElements, elementwise | accumulates, "vrelu of a + b.") \
  ROW(vsubrelu,     "vsubrelu",     "WRR",  vector, kArithmetic,     kFusedTypes,   vector_binary,         kAnyForm, kElements, elementwise | accumulates, "vrelu of a - b.") \
  ROW(vmaddrelu,    "vmaddrelu",    "MRR",  vector, kArithmetic,     kVectorFloats, vector_ternary,        kAnyForm, kElements, elementwise, "vrelu of a * destination + b.") \
  ROW(vnot,         "vnot",         "WR",   vector, kArithmetic,     kIntegers,     vector_unary,          kAnyForm, kElements,         kRounded,              "Bitwise complement.") \
  ROW(vround,       "vround",       "WR",   vector, kArithmetic,     kVectorFloats, vector_convert,        kAnyForm, kElements,         kRounded | converts,   "The whole number that the rounding mode picks, in the same type.") \
  ROW(vexp,         "vexp",         "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp | activation, kRounded,              "e to the power of a. With `clamp`, a counts as at most 88, and a NaN gives 0.") \
  ROW(vln,          "vln",          "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp | activation, kRounded,              "Natural logarithm. With `clamp`, infinity unless a is positive and normal.") \
  ROW(vexp2,        "vexp2",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | activation, elementwise,           "2 to the power of a.") \
  ROW(vlog2,        "vlog2",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements,         elementwise,           "Logarithm to the base 2.") \
  ROW(vsqrt,        "vsqrt",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp | activation, kRounded,              "Square root. With `clamp`, a times what vrsqrt gives, unless a is positive and finite.") \
  ROW(vrsqrt,       "vrsqrt",       "WR",   vector, kTranscendental, kVectorFloats, vector_unary,          kAnyForm, kElements | clamp | refined | activation, kRounded | estimates, "1 / sqrt(a); an estimate on Ascend. With `clamp`, where a is not positive and finite, what three Newton steps leave: 4.459e19 for +0.") \
  ROW(vrec,         "vrec",         "WR",   vector, kArithmetic,     kVectorFloats, vector_unary,          kAnyForm, kElements | clamp | refined | activation, kRounded | estimates, "1 / a; an estimate on Ascend. Takes `clamp`, as vdiv does.") \
  ROW(vtanh,        "vtanh",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp | activation, kRounded,              "Hyperbolic tangent. With `clamp`, -1 for a NaN.") \
  ROW(vsigmoid,     "vsigmoid",     "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp | activation, kRounded,              "1 / (1 + exp(-a)). With `clamp`, 1 for a NaN.") \
  ROW(verf,         "verf",         "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements,         kRounded,              "The error function.") \
  ROW(vgelu,        "vgelu",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | activation, kRounded,              "a * (1 + erf(a / sqrt(2))) / 2.") \
  ROW(vsin,         "vsin",         "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | activation, kRounded,              "Sine.") \
  ROW(vcos,         "vcos",         "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | activation, kRounded,              "Cosine.") \
  ROW(vasin,        "vasin",        "WR",   vector, kTranscendental, kVectorFloats, vector_transcendental, kAnyForm, kElements | clamp, elementwise,           "Inverse sine. With `clamp`, a finite a counts as -1 to 1.") \
  ROW(vdup,         "vdup",         "Wv",   vector, kArithmetic,     kVectorTypes,  vector_unary,          kAnyForm, kLanes | scratch,  kRounded,              "Fill with the scalar.") \
  ROW(vconv,        "vconv",        "WS",   vector, kConversion,     kVectorTypes,  vector_convert,        kAnyForm, kElements | clamp | exponent, kRounded | converts,   "Convert from the second type to the first; integer results saturate, and a NaN gives 0. Takes `exponent`. A `clamp` of 1 saturates float16 on any chip; one of 2 takes a NaN to the least integer, and a float that overflows to infinity in any mode.") \
  ROW(vconv_to_i4,  "vconv_to_i4",  "WS",   vector, kNibbles,        type_bit(DType::u8),  vector_convert, kAnyForm, kElements, kRounded | converts, "u8.u32: two float16 in each source lane become two int4, the first in the low bits. It saturates.") \
  ROW(vconv_from_i4, "vconv_from_i4", "WS", vector, kNibbles,        type_bit(DType::u32), vector_convert, kAnyForm, kElements, elementwise | converts, "u32.u8: the reverse of vconv_to_i4.") \
  ROW(vconv_scaled, "vconv_scaled", "WSv",  vector, kConversion,     kVectorFloats, vector_convert,        kAnyForm, kElements | clamp, kRounded | converts,   "a * scalar, converted to the first type.") \
  ROW(vaddrelu_conv, "vaddrelu_conv", "WSS", vector, kFusedConversion, kNarrowTypes, vector_binary,     block,    kLanes, elementwise | converts, "vconv of vaddrelu: from f32 to f16, or from f16 or i16 to 8 bits.") \
  ROW(vsubrelu_conv, "vsubrelu_conv", "WSS", vector, kFusedConversion, kNarrowTypes, vector_binary,     block,    kLanes, elementwise | converts, "The same of vsubrelu.") \
  ROW(vmul_conv,    "vmul_conv",    "WSS",  vector, kFusedConversion, kNarrowTypes, vector_binary,      block,    kLanes, elementwise | converts, "The same of vmul.")

/// Copies. The memories of the two addresses choose the pipe.
#define NPUSIM_TRANSFER_ROWS(ROW) \
  ROW(copy,     "copy",     "WR", dma, kCopy, kVectorTypes, transfer, kAnyForm, kBursts | swap | planes | plane_pitch, copies | moves_bits, "Copy between or within memories, in any addressing form.") \
  ROW(copy_pad, "copy_pad", "WR", dma, kCopy, kVectorTypes, transfer, kAnyForm, kBursts | pad | pad_value | filler, copies | moves_bits, "Copy bursts of any byte length; each fills whole blocks of local memory.") \
  ROW(fill,     "fill",     "Wv", dma, kCopy, kVectorTypes, transfer, kAnyForm, kBursts,                   copies | moves_bits, "Fill any memory with the scalar by DMA, in flat or tensor form.")

/// Operands of different shapes: reductions, comparisons to bits, transposes, gathers.
/// A *packed* operand holds one repeat's results or bits side by side: its `blk` is ignored, and its
/// `rep` counts such groups (default 1). A *register* is an address in the stack or vector memory;
/// where a row has two destinations, 0 for the second discards it.
#define NPUSIM_STRUCTURED_ROWS(ROW) \
  ROW(vcmp_eq,          "vcmp_eq",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a == b; 0 in a disabled lane. May write a register.") \
  ROW(vcmp_ne,          "vcmp_ne",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a != b; 0 in a disabled lane. May write a register.") \
  ROW(vcmp_lt,          "vcmp_lt",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a < b; 0 in a disabled lane. May write a register.") \
  ROW(vcmp_le,          "vcmp_le",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a <= b; 0 in a disabled lane. May write a register.") \
  ROW(vcmp_gt,          "vcmp_gt",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a > b; 0 in a disabled lane. May write a register.") \
  ROW(vcmp_ge,          "vcmp_ge",          "WRR",    vector, kCompare,         kVectorTypes,  vector_binary,       block,         kLanes,                     compares,  "Block form: a packed bit for each lane, lowest first: 1 if a >= b; 0 in a disabled lane. May write a register.") \
  ROW(vcmps_eq,         "vcmps_eq",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_eq, against the scalar.") \
  ROW(vcmps_ne,         "vcmps_ne",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_ne, against the scalar.") \
  ROW(vcmps_lt,         "vcmps_lt",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_lt, against the scalar.") \
  ROW(vcmps_le,         "vcmps_le",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_le, against the scalar.") \
  ROW(vcmps_gt,         "vcmps_gt",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_gt, against the scalar.") \
  ROW(vcmps_ge,         "vcmps_ge",         "WRv",    vector, kCompare,         kVectorTypes,  vector_unary,        block,         kLanes,                     compares,  "As vcmp_ge, against the scalar.") \
  ROW(vsel,             "vsel",             "WRRR",   vector, kSelect,          kVectorTypes,  vector_binary,       block,         kLanes,                     moves_bits, "Block form: b where the bit of the packed operand a is 1, else c. a may be a register; its `rep` of 0 reuses one repeat of bits.") \
  ROW(vsels,            "vsels",            "WRRv",   vector, kSelect,          kVectorTypes,  vector_binary,       block,         kLanes,                     moves_bits, "As vsel, with the scalar where the bit is 0.") \
  ROW(vmove_mask,       "vmove_mask",       "WR",     vector, kMoveMask,        kUntyped,      vector_unary,        block,         {},                         moves_bits, "Block form: copy 16 bytes of mask bits. Either side may be a register.") \
  ROW(vcmp_select,      "vcmp_select",      "WSSRR",  vector, kCompareSelect,   kVectorTypes,  vector_ternary,      tensor,        relation | kinds | clamp,   moves_bits, "Tensor form: c where a and b are in `relation`, else d. `kinds` makes a source a value. With `clamp`, a NaN equals its own bits, and whatever is neither equal nor greater is less.") \
  ROW(vcmp_bits,        "vcmp_bits",        "WRR",    vector, kCompareBits,    kVectorTypes,  vector_binary,       flat,          relation,                   compares,  "Flat form: a bit for each element, lowest first: 1 if a and b are in `relation`.") \
  ROW(vsel_bits,        "vsel_bits",        "WRRR",   vector, kSelectBits,     kVectorTypes,  vector_binary,       flat,          {},                         moves_bits, "Flat form: b where the bit of a is 1, else c.") \
  ROW(vfuse,            "vfuse",            "WRRRRR", vector, kFuse,           kVectorTypes,  vector_ternary,      flat,          operators | kinds | cycle,  {},        "Flat form: takes a through up to four `operators`, each with the next source, rounding after each. `kinds` makes one of those four a value; the others repeat by `cycle`.") \
  ROW(vinteger,         "vinteger",         "WSS",    vector, kInteger,        kIntegers,     vector_binary,       tensor,        operators | kinds | right_type | exponent | clamp, rounds,    "Tensor form: a + b, a - b, a * b or a shifted left by b, exactly; then shifted left by `exponent`. Right shifts round. The result wraps, or with `clamp` saturates. `kinds` makes a source a value.") \
  ROW(vcadd,            "vcadd",            "WR",     vector, kReduce,          kVectorFloats, vector_reduce,       block | flat,  kLanes | whole,             {},        "Block form: the packed sum of each repeat, by a tree of adjacent pairs; one sum with `whole`. Flat form: one sum. One sum may go to a register.") \
  ROW(vcmax,            "vcmax",            "WR",     vector, kReduce,          kVectorFloats, vector_reduce,       block | flat,  kLanes | whole | index,     {},        "As vcadd: the largest value, then its first position as an unsigned integer of the same width. Takes `index`.") \
  ROW(vcmin,            "vcmin",            "WR",     vector, kReduce,          kVectorFloats, vector_reduce,       block | flat,  kLanes | whole | index,     {},        "As vcmax, for the smallest value.") \
  ROW(vcgadd,           "vcgadd",           "WR",     vector, kReduce,          kVectorFloats, vector_reduce_block, block | flat,  kLanes,                     {},        "Block form: the sum of each block, packed 8 to a repeat. Flat form: the sum of each vector in its first element, and 0 in the others.") \
  ROW(vcgmax,           "vcgmax",           "WR",     vector, kReduce,          kVectorFloats, vector_reduce_block, block | flat,  kLanes,                     {},        "As vcgadd, for the largest value.") \
  ROW(vcgmin,           "vcgmin",           "WR",     vector, kReduce,          kVectorFloats, vector_reduce_block, block | flat,  kLanes,                     {},        "As vcgadd, for the smallest value.") \
  ROW(vcpadd,           "vcpadd",           "WR",     vector, kReduce,          kVectorFloats, vector_unary,        block,         kLanes,                     {},        "Block form: the sums of adjacent pairs of lanes, packed.") \
  ROW(vreduce,          "vreduce",          "WWRR",   vector, kPackLanes,       kVectorTypes,  vector_shuffle,      block,         kLanes | pattern | each,           moves_bits, "Block form (destination, number kept, a, bits): pack the lanes of a whose bit is 1, across repeats. Ignores `mask`. The `rep` of the bits is in blocks; `pattern` replaces them. With `total` the bits are dense. The number is a uint32 register.") \
  ROW(vcollect,         "vcollect",         "WWRR",   vector, kCollect,         kVectorTypes,  vector_shuffle,      flat,          packed,                     moves_bits, "Flat form (destination, number kept, a, b): pack the elements of a where b is not 0. The number is a uint32 register. Takes `packed`.") \
  ROW(vcount,           "vcount",           "WR",     vector, kSearch,          kVectorTypes,  vector_reduce,       flat,          packed,                     compares,  "Flat form: the number of elements that are not 0, into a uint32 register. Takes `packed`.") \
  ROW(vfind_first,      "vfind_first",      "WR",     vector, kSearch,          kVectorTypes,  vector_reduce,       flat,          {},                         compares,  "Flat form: the position of the first element that is not 0, or all ones, into a uint32 register.") \
  ROW(vfind_last,       "vfind_last",       "WR",     vector, kSearch,          kVectorTypes,  vector_reduce,       flat,          {},                         compares,  "As vfind_first, for the last.") \
  ROW(vgather,          "vgather",          "WRR",    vector, kGather,          kVectorTypes,  vector_gather,       block,         kLanes,                     moves_bits, "Block form: each lane reads at the address a plus its uint32 byte offset in b, which is dense. `blk` and `rep` apply to the destination only.") \
  ROW(vgatherb,         "vgatherb",         "WRR",    vector, kGatherBlocks,    kVectorTypes,  vector_shuffle,      block,         repeat | blk | rep,         moves_bits, "Block form: as vgather, with one offset for each whole block.") \
  ROW(vscatter,         "vscatter",         "WRR",    vector, kScatter,         kVectorTypes,  vector_gather,       block,         kLanes,                     moves_bits, "Block form: each lane of a goes to the destination's address plus its uint32 byte offset in b, which is dense. No two offsets may be equal.") \
  ROW(vpadding,         "vpadding",         "WR",     vector, kPadBlocks,       kVectorTypes,  vector_shuffle,      block,         kLanes | pattern,           moves_bits, "Block form: the padding that goes beside each block of a, by `pattern`. The mask applies to the destination only.") \
  ROW(vdequant,         "vdequant",         "WRR",    vector, kDequantise,      type_bit(DType::i16), vector_convert, block,       kLanes | scale,             optional_source, "Block form: quantise each block of a to half a block of bytes, as fixpipe does. Unless its address is 0, b has a `scale` for each lane of a block.") \
  ROW(vlookup,          "vlookup",          "WRS",    vector, kLookUp,         kVectorTypes,  vector_gather,       flat | tensor, rows,                       moves_bits, "d[i] = a[b[i]], in a table of `rows` elements, by unsigned indices. Tensor form: along w, with one table for each channel.") \
  ROW(vplace,           "vplace",           "MRS",    vector, kLookUp,         kVectorTypes,  vector_gather,       tensor,        rows,                       moves_bits, "Tensor form: d[b[i]] = a[i] along w, for i below `rows`, with one row of a for each channel. The last of equal indices wins.") \
  ROW(vbcb,             "vbcb",             "WR",     vector, kBroadcastBlocks, kVectorTypes,  vector_shuffle,      block,         kLanes,                     moves_bits, "Block form: element b of the 8 that a repeat reads from a, densely, fills block b. Ignores `mask`.") \
  ROW(vsequence,        "vsequence",        "Wvv",    vector, kSequence,        kVectorTypes,      vector_unary,        tensor,        {},                         {},        "Tensor form: a + b * i at element i of the h * w of each channel.") \
  ROW(vtable,           "vtable",           "Rv",     vector, kTable,           kIntegers,     none,                tensor,        {},                         {},        "Tensor form: stands for a special function's look-ups in the table at the address, each element of which must be the scalar.") \
  ROW(vtranspose,       "vtranspose",       "WR",     vector, kTransposeMatrix, kVectorTypes,  vector_shuffle,      block,         {},                         moves_bits, "Block form: transpose one dense 16x16 tile of 16-bit elements.") \
  ROW(vtranspose2d,     "vtranspose2d",     "WR",     vector, kTransposeMatrix, kVectorTypes,  vector_shuffle,      block | flat,  total | rows,               moves_bits, "Transpose a dense matrix of `rows` rows, each of `count` elements (block form: `total`).") \
  ROW(vnchwconv,        "vnchwconv",        "WWWWWWWWWWWWWWWWRRRRRRRRRRRRRRRR", vector, kTransposeBlocks, kVectorTypes,  vector_shuffle,      block,         repeat | step | halves,     moves_bits, "Block form: transpose 16 source blocks into 16 destination blocks. 16 bits: d[j][i] = s[i][j]. 32 bits: d[2j + i/8][i%8] = s[i][j]. 8 bits: as 16, within `halves`. Repeat r adds r * `step` blocks to each address, but a lone repeat adds `step` once.") \
  ROW(vcopy_lanes,      "vcopy_lanes",      "WR",     vector, kCopyLanes,       kVectorTypes,  vector_shuffle,      tensor,        {},                         moves_bits, "Tensor form: copy between tensors that start in different lanes.") \
  ROW(vtranspose_lanes, "vtranspose_lanes", "WR",     vector, kTransposeLanes,  kVectorTypes,  vector_shuffle,      tensor,        {},                         moves_bits, "Tensor form: d(n, c, h, w) = a(n, w, h, c).") \
  ROW(vbroadcast_lanes, "vbroadcast_lanes", "WR",     vector, kBroadcastLanes,  kVectorTypes,  vector_shuffle,      tensor,        {},                         moves_bits, "Tensor form: the one channel at a goes to every channel.") \
  ROW(vconcat,          "vconcat",          "WR",     vector, kProposalPart,    kVectorFloats, vector_shuffle,      block,         repeat | part,              moves_bits, "Block form: d[8k + `part`] = a[k], for 16 proposals of 8 elements in each repeat.") \
  ROW(vextract,         "vextract",         "WR",     vector, kProposalPart,    kVectorFloats, vector_shuffle,      block,         repeat | part,              moves_bits, "Block form: d[k] = a[8k + `part`], for 16 proposals in each repeat.") \
  ROW(vmerge_channels,  "vmerge_channels",  "WR",     vector, kMergeChannels,  kVectorTypes,  vector_shuffle,      block,         repeat,                     moves_bits, "Block form: the first 4 elements of each block, side by side; 8 blocks in each repeat.") \
  ROW(vrpsort16,        "vrpsort16",        "WR",     vector, kSortProposals,   kVectorFloats, vector_sort,         block,         repeat,                     moves_bits, "Block form: sort the 16 proposals of each repeat by element 4, largest first; ties keep their order.") \
  ROW(vmrgsort4,        "vmrgsort4",        "WWRRRR", vector, kMerge,           kVectorFloats, vector_sort,         block,         repeat | lengths | exhaust, moves_bits, "Block form (destination, numbers taken, four lists): merge sorted proposals; takes `lengths` and `exhaust`. Each repeat moves every address on by all the lengths. The numbers are a register of four uint16.") \
  ROW(vbox_area,        "vbox_area",        "WRv",    vector, kBoxAreas,        kVectorFloats, vector_shuffle,      block,         repeat,                     {},        "Block form: (x2 - x1 + scalar) * (y2 - y1 + scalar), for 16 proposals in each repeat.") \
  ROW(vbox_overlap,     "vbox_overlap",     "WRRv",   vector, kBoxOverlaps,     kVectorFloats, vector_sort,         block,         repeat,                     {},        "Block form: d[16i + j] = the area that proposal i of a shares with proposal j of the 16 of b; 16 of a in each repeat. The scalar adds to each side.") \
  ROW(vadd_outer,       "vadd_outer",       "WRR",    vector, kOuterSum,        kVectorFloats, vector_shuffle,      block,         repeat,                     {},        "Block form: d[16i + j] = a[i] + b[j], for 16 elements of a in each repeat.") \
  ROW(vsuppress,        "vsuppress",        "WRRR",   vector, kSuppress,        type_bit(DType::u16), vector_shuffle,      block,         repeat | rep,               {},        "Block form: the register d is the register a, or-ed with each b[i] whose c[i] is 0; 16 of them in each repeat.") \
  ROW(vsuppress_within, "vsuppress_within", "WRR",    vector, kSuppressWithin,  type_bit(DType::u16), vector_sort,         block,         {},                         {},        "Block form: for i from 0 to 15, d[i] is bit i of the register b, or-ed with every earlier a[k] whose d[k] is 0.") \
  ROW(vsort32,          "vsort32",          "WRR",    vector, kSortScores,      kVectorFloats, vector_sort,         block,         repeat,                     moves_bits, "Block form: sort the 32 scores of a in each repeat, largest first, into 8-byte records: the score, zeros, and at byte 4 its uint32 from b.") \
  ROW(vmrgsort,         "vmrgsort",         "WWRRRR", vector, kMerge,           kVectorFloats, vector_sort,         block,         repeat | lengths | exhaust, moves_bits, "As vmrgsort4, for the records of vsort32.") \
  ROW(vpool_sum,        "vpool_sum",        "WRv",    vector, kPool,            kVectorFloats, vector_reduce_block, flat | tensor, kWindows | clamp,           {},        "The sum of each `window` times the scalar. Tensor form: `shape` is that of the source. Flat form: an `image` of pixels, each `count` channels. With `clamp`, each pixel is scaled first, and even and odd ones are summed apart, in their own type.") \
  ROW(vpool_max,        "vpool_max",        "WRv",    vector, kPool,            kVectorTypes,  vector_reduce_block, flat | tensor, kWindows | clamp,           {},        "As vpool_sum: the largest value of each window; the scalar fills the `border`. With `clamp`, as vmax with a `clamp` of 1, from the lowest finite value.") \
  ROW(vpool_min,        "vpool_min",        "WRv",    vector, kPool,            kVectorTypes,  vector_reduce_block, flat | tensor, kWindows,                   {},        "As vpool_max, for the smallest value.") \
  ROW(vpool_argmax,     "vpool_argmax",     "WR",     vector, kPool,           kVectorFloats, vector_reduce_block, flat,          kWindows,                   compares,  "As vpool_max: the first position of the largest value in its window, row by row, as an unsigned integer of the same width.") \
  ROW(vpool_argmin,     "vpool_argmin",     "WR",     vector, kPool,           kVectorFloats, vector_reduce_block, flat,          kWindows,                   compares,  "As vpool_argmax, for the smallest value.") \
  ROW(vpool_integer,    "vpool_integer",    "WSv",    vector, kPool,           kIntegers,     vector_reduce_block, tensor,        kWindows | exponent,        {},        "As vpool_sum, in int32 and with a scalar of 0 to 255, then shifted left by `exponent`. Halves round up, and the result saturates.") \
  ROW(gather_rows,      "gather_rows",      "WRRv",   dma,    kGatherRows,      kVectorTypes,  transfer,            tensor,        bypass | rows,              moves_bits, "Tensor form, by DMA: d(n, c, h, w) = a(n, c, b(n, c, h, 0), w), or the scalar where the uint32 index is not below `rows`, the h of a.") \
  ROW(scatter_rows,     "scatter_rows",     "WRR",    dma,    kScatterRows,     kVectorTypes,  transfer,            tensor,        bypass | rows,              moves_bits, "Tensor form, by DMA: d(n, c, b(n, c, h, 0), w) = a(n, c, h, w) for h below `rows`, the h of a and of the uint32 indices b. An index past the destination moves nothing.") \
  ROW(gather_bursts,    "gather_bursts",    "WRRR",   dma,    kIndexedBursts,  kVectorTypes,  transfer,            flat,          bursts | pitch,             moves_bits | optional_source, "Flat form, by DMA: burst i of the destination comes from a plus the uint32 byte offset b[i], unless bit i of c is 0. An address c of 0 takes all.") \
  ROW(scatter_bursts,   "scatter_bursts",   "WRRR",   dma,    kIndexedBursts,  kVectorTypes,  transfer,            flat,          bursts | pitch,             moves_bits | optional_source, "As gather_bursts, with the offsets in the destination and the `pitch` in a.") \
  ROW(copy_reshaped,    "copy_reshaped",    "WR",     dma,    kCopyReshaped,   kVectorTypes,  transfer,            tensor,        source_shape,               moves_bits, "Tensor form, by DMA: copy the elements of a tensor of `source_shape` in their order.") \
  ROW(find_nonzero,     "find_nonzero",     "WRWi",   dma,    kFindNonzero,    kIntegers,     transfer,            flat,          {},                         compares,  "Flat form, by DMA (positions, a, their number, base): the uint32 position, plus the base, of each element that is not 0. The number is a uint32 register.") \
  ROW(sort_values,      "sort_values",      "WRWR",   dma,    kSortValues,     kVectorTypes,  transfer,            flat,          rows | relation,            moves_bits | optional_source, "Flat form, by DMA (values, a, indices, b): the first `count` of the `rows` elements of a in the order of `relation`, < or >, with their uint32 from b. Ties keep their order, and NaNs come first. An address of 0 discards the indices, or makes them the positions.") \
  ROW(atomic_add,       "atomic_add",       "WMR",    dma,    kAtomicAdd,       kVectorTypes,  transfer,            flat,          bypass,                     exclusive, "Flat form, by DMA (old values, global target, a): add a to the target atomically; any count.") \
  ROW(atomic_adds,      "atomic_adds",      "WMv",    dma,    kAtomicAdd,       kVectorTypes,  transfer,            flat,          bypass,                     exclusive, "As atomic_add, with the scalar.")

/// FIELD(name, most values, forms, kind of list, summary).
#define NPUSIM_VECTOR_FIELDS(FIELD) \
  FIELD(type,        1, kAnyForm,     plain,      "The data type's number, in place of the first suffix.") \
  FIELD(source_type, 1, kAnyForm,     plain,      "The source type's number, in place of the second suffix.") \
  FIELD(rounding,    1, kAnyForm,     plain,      "The rounding mode's number, in place of the suffix.") \
  FIELD(mask,        1, block,        plain,      "Block form: the first n lanes of each repeat. Default: all.") \
  FIELD(bits,        2, block,        plain,      "Block form: one bit for each lane, as (low 64, high 64).") \
  FIELD(counter,     1, block,    plain,      "Block form: 1 makes the low word of `bits` a `total`, in place of `mask` and `repeat`.") \
  FIELD(repeat,      1, block,        plain,      "Block form: the number of repeats. Default: 1.") \
  FIELD(total,       1, block,        plain,      "Block form: the number of elements, from which repeats and the last mask follow.") \
  FIELD(blk,         4, block,        by_operand, "Block form: blocks from one block's start to the next. Default: 1.") \
  FIELD(rep,         4, block,        by_operand, "Block form: blocks from one repeat's start to the next. Default: dense.") \
  FIELD(count,       1, flat,         plain,      "Flat form: the number of elements (of each burst, for a copy).") \
  FIELD(cycle,       1, flat,         plain,      "Flat form: the last source repeats after this many elements.") \
  FIELD(shape,       4, tensor,       by_axis,    "Tensor form: the destination's (n, c, h, w).") \
  FIELD(stride0,     4, tensor,       by_axis,    "Tensor form: the destination's (n, c, h, w) strides in elements. Default: aligned in lanes, else continuous.") \
  FIELD(stride1,     4, tensor,       by_axis,    "Tensor form: the first source's strides.") \
  FIELD(stride2,     4, tensor,       by_axis,    "Tensor form: the second source's strides.") \
  FIELD(stride3,     4, tensor,       by_axis,    "Tensor form: the third source's strides.") \
  FIELD(strided,     1, tensor,       plain,      "Tensor form: bit k says whether stride k applies. Default: each that is given.") \
  FIELD(swap,        1, tensor,       plain,      "Tensor form of a copy: 1 swaps the source's n and c axes, 2 its c and w axes.") \
  FIELD(bursts,      1, block | flat, plain,      "Copy: the number of bursts. Default: 1.") \
  FIELD(length,      1, block,        plain,      "Block form of a copy: blocks in a burst; bytes for copy_pad.") \
  FIELD(gap,         2, block,        by_operand, "Block form of a copy: blocks between bursts; bytes on the GM side of copy_pad.") \
  FIELD(pitch,       2, flat,         by_operand, "Flat form of a copy: bytes from one burst's start to the next.") \
  FIELD(planes,      1, flat,         plain,      "Flat form of a copy: how often all its bursts repeat. Default: 1.") \
  FIELD(plane_pitch, 2, flat,         by_operand, "Flat form of a copy: bytes from one plane's start to the next. Default: 0.") \
  FIELD(source_shape, 4, tensor,      by_axis,    "copy_reshaped: the source's (n, c, h, w).") \
  FIELD(pad,         2, block,        plain,      "copy_pad: elements written (before, after) each burst of a load.") \
  FIELD(pad_value,   1, kAnyForm,     plain,      "The value of copy_pad's padding, or of the `border` of a matrix row's image.") \
  FIELD(filler,      1, block,    plain,      "copy_pad: 0 leaves the rest of a burst's last block undefined. 1 pads it too, and 2 leaves it and the padding undefined; with no `pad`, both repeat the burst's first element.") \
  FIELD(atomic,      2, kAnyForm,     plain,      "Copy: 1 adds into the destination atomically, 2 keeps the larger value and 3 the smaller. A second value is the number of the type in which it does so.") \
  FIELD(bypass,      1, kAnyForm,     plain,      "Copy: 1 passes the L2 cache by.") \
  FIELD(clamp,       1, kAnyForm,     plain,      "Picks a vendor's results for values out of range, as the row says.") \
  FIELD(refined,     1, kAnyForm,     plain,      "vrec, vrsqrt: 1 says that later instructions refine the estimate, so it needs no note.") \
  FIELD(activation,  2, kAnyForm,     plain,      "On a chip that estimates activations, the result has only this many bits. With a second value that is not 0, the operand must lie between 0 and that.") \
  FIELD(scratch,     1, kAnyForm,     plain,      "vdup: 1 leaves the destination undefined, as a vendor's call leaves its work area.") \
  FIELD(exponent,    1, kAnyForm,     plain,      "Multiply by 2 to this power, -64 to 64, before rounding.") \
  FIELD(whole,       1, block,        plain,      "Reduction: 1 gives one result for all repeats, of which there may be 4095.") \
  FIELD(index,       1, kAnyForm,     plain,      "vcmax, vcmin: 0 omits the position, 1 puts it second, 2 first, and 3 alone. Default: 1.") \
  FIELD(pattern,     1, kAnyForm,     plain,      "vreduce: 1 keeps even lanes, 2 odd lanes, 3 to 6 lane 0 to 3 of every four, and 7 all. vpadding: 0 repeats the first lane, 1 the last; 2 and 3 mirror the block; 4 and 5 mirror it without its first or last lane, and add a 0.") \
  FIELD(each,        1, block,    plain,      "vreduce, vcopy: the elements in each repeat, which may be more than a vector's. Default: 0, for a vector.") \
  FIELD(relation,    1, kAnyForm,     plain,      "0 to 5 for ==, !=, <, <=, >, >=.") \
  FIELD(kinds,       4, kAnyForm,     plain,      "vcmp_select: for each source, 0 a tensor, 1 the bits of a value, 2 a compact (1, c, 1, 1) tensor. Other rows: 0 or 1, likewise.") \
  FIELD(operators,   4, kAnyForm,     plain,      "From 0: none + - * / and or xor min max == != < <= > >= sqrt shift.") \
  FIELD(packed,      1, flat,         plain,      "1 makes the last source a bit for each element, lowest first.") \
  FIELD(rows,        1, kAnyForm,     plain,      "The number of rows of the source.") \
  FIELD(step,        2, kAnyForm,     plain,      "vnchwconv: blocks from one repeat to the next (destination, source). load2d: fractals likewise. Otherwise (h, w) between windows. Default: 1; vnchwconv 0.") \
  FIELD(halves,      2, kAnyForm,     plain,      "vnchwconv of 8-bit elements: 1 for the high half of each block (destination, source).") \
  FIELD(part,        1, kAnyForm,     plain,      "The element of each proposal, 0 to 7.") \
  FIELD(lengths,     4, kAnyForm,     plain,      "vmrgsort4: the proposals in each list; a list of 0 is not read.") \
  FIELD(exhaust,     1, kAnyForm,     plain,      "vmrgsort4: 1 stops as soon as a list runs out.") \
  FIELD(image,       2, block | flat, plain,      "The (h, w) of an image that is not in tensor form.") \
  FIELD(window,      2, kAnyForm,     plain,      "The (h, w) of a window over an image.") \
  FIELD(dilation,    2, kAnyForm,     plain,      "(h, w) between the elements of a window. Default: 1.") \
  FIELD(border,      4, kAnyForm,     plain,      "An image's padding at the (top, bottom, left, right). Default: 0.")

// clang-format on
