; No lane is enabled, but the address is past the UB.
.buffer t ub 196096 512
  vdup.f16 @t+512, 0, mask=0 ; error out-of-bounds: outside the 196608 B of ub
