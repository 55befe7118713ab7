.chip bm1684x
.buffer a lmem 0 64
  vdup.f32 @a, 1, shape=(1, 64, 1, 16)
