; A mask of 129 for float16.
.buffer a ub 0 512
  vdup.f16 @a, 1, mask=129 ; error operand-range: is 129, but the range is 0 to 128
