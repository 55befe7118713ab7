; Lane 0 keeps its values.
.chip bm1684x
.buffer t lmem 0 256 zeroed
  vbroadcast_lanes.f32 @t, @t, shape=(1, 64, 1, 16)
