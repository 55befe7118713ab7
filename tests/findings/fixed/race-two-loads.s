.input x f16 256
.buffer a ub 0 512
  copy.f16 @a, @x, length=8
  barrier mte2
  copy.f16 @a, @x+256, length=8
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vabs.f16 @a+256, @a
