; Channels and columns change places in place.
.chip bm1684x
.buffer t lmem 0 8192 zeroed
  vtranspose_lanes.f32 @t, @t, shape=(1, 4, 1, 4) ; error race: while it reads them
