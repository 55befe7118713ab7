.workspace w f16 128
.buffer a ub 0 256
  vdup.f16 @a, 1
