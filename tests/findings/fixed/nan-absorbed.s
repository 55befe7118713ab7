.chip bm1684x
.output y f32 16
.buffer t lmem 0 64 zeroed
  vdiv.f32 @t, @t, @t, shape=(1, 1, 1, 16)
  vmaxs.f32 @t, @t, 0, shape=(1, 1, 1, 16), clamp=1
  copy.f32 @y, @t, shape=(1, 1, 1, 16)
