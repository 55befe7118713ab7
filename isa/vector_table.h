#pragma once

// Rows of the instruction table for the vector unit and the DMA engines, and their settings;
// instructions.h explains the columns.

// clang-format off

/// One result for each element, in any addressing form.
#define NPUSIM_ELEMENTWISE_ROWS(ROW) \
  ROW(vadd,   "vadd",   "WRR", elementwise, kVectorTypes, vector_binary, "a + b; integers wrap.") \
  ROW(vsub,   "vsub",   "WRR", elementwise, kVectorTypes, vector_binary, "a - b.") \
  ROW(vmul,   "vmul",   "WRR", elementwise, kVectorTypes, vector_binary, "a * b.") \
  ROW(vdiv,   "vdiv",   "WRR", elementwise, kVectorFloats, vector_divide, "a / b.") \
  ROW(vmin,   "vmin",   "WRR", elementwise, kVectorTypes, vector_binary, "The smaller value.") \
  ROW(vmax,   "vmax",   "WRR", elementwise, kVectorTypes, vector_binary, "The larger value.") \
  ROW(vand,   "vand",   "WRR", elementwise, kIntegers,    vector_binary, "Bitwise and.") \
  ROW(vor,    "vor",    "WRR", elementwise, kIntegers,    vector_binary, "Bitwise or.") \
  ROW(vadds,  "vadds",  "WRv", elementwise, kVectorTypes, vector_unary,  "a + scalar.") \
  ROW(vsubs,  "vsubs",  "WRv", elementwise, kVectorTypes, vector_unary,  "a - scalar.") \
  ROW(vmuls,  "vmuls",  "WRv", elementwise, kVectorTypes, vector_unary,  "a * scalar.") \
  ROW(vdivs,  "vdivs",  "WRv", elementwise, kVectorFloats, vector_divide, "a / scalar.") \
  ROW(vmins,  "vmins",  "WRv", elementwise, kVectorTypes, vector_unary,  "The smaller of a and the scalar.") \
  ROW(vmaxs,  "vmaxs",  "WRv", elementwise, kVectorTypes, vector_unary,  "The larger of a and the scalar.") \
  ROW(vshl,   "vshl",   "WRv", elementwise, kIntegers,    vector_unary,  "Shift left by the scalar.") \
  ROW(vshr,   "vshr",   "WRv", elementwise, kIntegers,    vector_unary,  "Shift right by the scalar; signed types keep their sign.") \
  ROW(vabs,   "vabs",   "WR",  elementwise, kVectorTypes, vector_unary,  "The magnitude of a.") \
  ROW(vrelu,  "vrelu",  "WR",  elementwise, kVectorTypes, vector_unary,  "a where positive, else 0.") \
  ROW(vnot,   "vnot",   "WR",  elementwise, kIntegers,    vector_unary,  "Bitwise complement.") \
  ROW(vexp,   "vexp",   "WR",  elementwise, kVectorFloats, vector_transcendental, "e to the power of a.") \
  ROW(vln,    "vln",    "WR",  elementwise, kVectorFloats, vector_transcendental, "Natural logarithm.") \
  ROW(vsqrt,  "vsqrt",  "WR",  elementwise, kVectorFloats, vector_transcendental, "Square root.") \
  ROW(vrec,   "vrec",   "WR",  elementwise, kVectorFloats, vector_unary,  "1 / a.") \
  ROW(vdup,   "vdup",   "Wv",  elementwise, kVectorTypes, vector_unary,  "Fill with the scalar.") \
  ROW(vconv,  "vconv",  "WS",  elementwise, kVectorTypes, vector_convert, "Convert from the second type to the first.")

/// Copies. The memories of the two addresses choose the pipe.
#define NPUSIM_TRANSFER_ROWS(ROW) \
  ROW(copy,     "copy",     "WR", transfer, kVectorTypes, transfer, "Copy between or within memories, in any addressing form.") \
  ROW(copy_pad, "copy_pad", "WR", transfer, kVectorTypes, transfer, "Copy bursts of any byte length; each fills whole blocks of local memory.") \
  ROW(fill,     "fill",     "Wv", transfer, kVectorTypes, transfer, "Fill any memory with the scalar by DMA, in flat or tensor form.")

/// Operands of different shapes: reductions, comparisons to bits, transposes, gathers.
#define NPUSIM_STRUCTURED_ROWS(ROW)

/// FIELD(name, most values, summary). A list has one value for each memory operand, destination
/// first, unless the summary says otherwise.
#define NPUSIM_FIELDS(FIELD) \
  FIELD(type,        1, "The data type's number, in place of the first suffix.") \
  FIELD(source_type, 1, "The source type's number, in place of the second suffix.") \
  FIELD(rounding,    1, "The rounding mode's number, in place of the suffix.") \
  FIELD(mask,        1, "Block form: the first n lanes of each repeat. Default: all.") \
  FIELD(bits,        2, "Block form: one bit for each lane, as (low 64, high 64).") \
  FIELD(repeat,      1, "Block form: the number of repeats. Default: 1.") \
  FIELD(total,       1, "Block form: the number of elements, from which repeats and the last mask follow.") \
  FIELD(blk,         4, "Block form: blocks from one block's start to the next. Default: 1.") \
  FIELD(rep,         4, "Block form: blocks from one repeat's start to the next. Default: dense.") \
  FIELD(count,       1, "Flat form: the number of elements (of each burst, for a copy).") \
  FIELD(cycle,       1, "Flat form: the last source repeats after this many elements.") \
  FIELD(shape,       4, "Tensor form: the destination's (n, c, h, w).") \
  FIELD(stride0,     4, "Tensor form: the destination's (n, c, h, w) strides in elements. Default: aligned in lanes, else continuous.") \
  FIELD(stride1,     4, "Tensor form: the first source's strides.") \
  FIELD(stride2,     4, "Tensor form: the second source's strides.") \
  FIELD(stride3,     4, "Tensor form: the third source's strides.") \
  FIELD(strided,     1, "Tensor form: bit k says whether stride k applies. Default: each that is given.") \
  FIELD(swap,        1, "Tensor form of a copy: 1 swaps the source's n and c axes, 2 its c and w axes.") \
  FIELD(bursts,      1, "Copy: the number of bursts. Default: 1.") \
  FIELD(length,      1, "Block form of a copy: blocks in a burst; bytes for copy_pad.") \
  FIELD(gap,         2, "Block form of a copy: blocks between bursts; bytes on the GM side of copy_pad.") \
  FIELD(pitch,       2, "Flat form of a copy: bytes from one burst's start to the next.") \
  FIELD(pad,         2, "copy_pad: elements written (before, after) each burst of a load.") \
  FIELD(pad_value,   1, "copy_pad: the padding's value.") \
  FIELD(atomic,      1, "Copy: 1 adds into the destination atomically.") \
  FIELD(bypass,      1, "Copy: 1 passes the L2 cache by.")

// clang-format on
