; A tensor whose second row of channels passes its buffer's bytes in each lane.
.chip bm1684x
.buffer a lmem 0 64
  vdup.f32 @a, 1, shape=(1, 65, 1, 16) ; error out-of-bounds: has 64 in each lane
