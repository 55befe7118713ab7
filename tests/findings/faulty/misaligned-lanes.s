; Operands that start in different lanes.
.chip bm1684x
.buffer a lmem 0 128 zeroed
  vabs.f32 @a+262208, @a, shape=(1, 1, 1, 16) ; error misaligned: lanes 1 and 0
