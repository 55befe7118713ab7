.chip bm1684x
.buffer a lmem 0 128 zeroed
  vabs.f32 @a+64, @a, shape=(1, 1, 1, 16)
