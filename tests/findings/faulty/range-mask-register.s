; A mask from a register, whose low 32 bits alone would be valid.
.buffer a ub 0 512
  mov r1, 4294967424
  vdup.f16 @a, 1, mask=r1 ; error operand-range: is 4294967424
