.buffer a ub 0 512
  vdup.f16 @a, 1
  barrier v
  vabs.f16 @a+256, @a
