.buffer a ub 0 512
  vdup.f16 @a+32, 1
