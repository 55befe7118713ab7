.chip bm1684x
.buffer t lmem 0 8192 zeroed
  vtranspose_lanes.f32 @t+64, @t, shape=(1, 4, 1, 4)
