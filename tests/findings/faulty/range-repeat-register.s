; The same, from a register.
.buffer a ub 0 65536
  mov r1, 256
  vdup.f16 @a, 1, repeat=r1 ; error operand-range: is 256
