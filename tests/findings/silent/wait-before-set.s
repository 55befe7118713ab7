; A wait may precede its set in program order.
.input x f16 128
.output y f16 128
.buffer a ub 0 256
  wait_flag v, mte3, 0
  copy.f16 @y, @a, length=8
  wait_flag mte2, v, 0
  vabs.f16 @a, @a
  set_flag v, mte3, 0
  copy.f16 @a, @x, length=8
  set_flag mte2, v, 0
