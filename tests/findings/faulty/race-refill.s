; A refill of a tile that a store still reads.
.input x f16 256
.output y f16 128
.buffer a ub 0 256
  copy.f16 @a, @x, length=8
  set_flag mte2, mte3, 0
  wait_flag mte2, mte3, 0
  copy.f16 @y, @a, length=8
  copy.f16 @a, @x+256, length=8 ; error race: may still be reading them
