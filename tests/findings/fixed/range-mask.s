.buffer a ub 0 512
  vdup.f16 @a, 1, mask=128
