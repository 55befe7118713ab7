; Successive loads into one buffer that nothing reads.
.input x f16 256
.buffer a ub 0 256
  copy.f16 @a, @x, length=8
  copy.f16 @a, @x+256, length=8
  copy.f16 @a, @x+128, length=8
