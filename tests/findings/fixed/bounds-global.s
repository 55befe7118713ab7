.input x f16 128
.buffer a ub 0 512
  copy.f16 @a, @x, length=8
