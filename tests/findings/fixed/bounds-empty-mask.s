.buffer t ub 196096 512
  vdup.f16 @t-512, 0, mask=0
  vdup.f16 @t+512, 0, repeat=0
