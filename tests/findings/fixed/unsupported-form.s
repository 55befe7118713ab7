.buffer a ub 0 256
  vdup.f16 @a, 1, total=128
