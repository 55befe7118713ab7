; Two loads into one buffer, in no fixed order, and then a read.
.input x f16 256
.buffer a ub 0 512
  copy.f16 @a, @x, length=8
  copy.f16 @a, @x+256, length=8
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vabs.f16 @a+256, @a ; error race: both wrote
