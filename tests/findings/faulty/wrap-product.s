.input x u8 8192
.buffer a ub 0 32
  mov %row, 1048577
  mul.i32 %offset, %row, 4096 ; warning integer-overflow: giving 4096 where the true value is 4294971392
  cvt.i64.i32 %offset, %offset
  add %at, %offset, @x
  copy.u8 @a, %at, length=1
