; The BM1684X's exponential of a NaN is 0. Its maximum masks one away.
.chip bm1684x
.output y f32 16
.buffer t lmem 0 64 zeroed
  vdiv.f32 @t, @t, @t, shape=(1, 1, 1, 16) ; warning not-a-number: from 0 and 0; it saturates or is converted
  vexp.f32 @t, @t, shape=(1, 1, 1, 16), clamp=1
  copy.f32 @y, @t, shape=(1, 1, 1, 16)
