; The vector pipe is held back, and forgets the bytes only when its turn comes.
.input x f16 128
.output y f16 128
.buffer a ub 0 256
.buffer b ub 256 256
  wait_flag mte2, v, 0
  vabs.f16 @b, @a
  barrier v
  forget @b, 256
  copy.f16 @a, @x, length=8
  set_flag mte2, v, 0
  barrier all
  copy.f16 @y, @b, length=8 ; error uninitialized: began in 'b'
