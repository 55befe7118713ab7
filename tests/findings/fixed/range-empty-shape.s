.chip bm1684x
.buffer a lmem 0 64 zeroed
  vabs.f32 @a, @a, shape=(1, 1, 1, 1)
