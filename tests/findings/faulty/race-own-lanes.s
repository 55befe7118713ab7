; Channels and columns change places over part of their source.
.chip bm1684x
.buffer t lmem 0 8192 zeroed
  vtranspose_lanes.f32 @t+64, @t, shape=(1, 32, 1, 32) ; error race: while it reads them
