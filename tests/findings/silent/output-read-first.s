; An output's bytes are loaded unwritten, and stored back with some replaced.
.output y f16 16
.buffer a ub 0 32
  copy.f16 @a, @y, length=1
  barrier all
  vdup.f16 @a, 1, mask=5
  barrier all
  copy.f16 @y, @a, length=1
