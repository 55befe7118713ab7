; The same, from a register.
.input x f16 1048608
.buffer a ub 0 64
  mov r1, 65536
  copy.f16 @a, @x, bursts=2, length=1, gap=(0, r1) ; error operand-range: wrap it to 0
