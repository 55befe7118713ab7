.input x f16 128
.buffer a ub 0 256
  copy.f16 @a, @x, length=8
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vadd.f16 @a, @a, @a
