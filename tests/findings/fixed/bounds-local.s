.buffer a ub 0 256
.buffer b ub 256 256
  vdup.f16 @a, 1, repeat=1
