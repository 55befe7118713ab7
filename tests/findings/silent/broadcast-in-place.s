; The source keeps its values: lane 0, and then the first element of each row.
.chip bm1684x
.buffer t lmem 0 256 zeroed
  vbroadcast_lanes.f32 @t, @t, shape=(1, 64, 1, 16)
  vcopy.f32 @t, @t, shape=(1, 64, 2, 8), stride1=(16, 16, 8, 0)
