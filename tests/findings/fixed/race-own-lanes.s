.chip bm1684x
.buffer t lmem 0 8192 zeroed
  vtranspose_lanes.f32 @t, @t, shape=(1, 32, 1, 32)
