.chip bm1684x
.buffer t lmem 0 8192 zeroed
  vmul.f32 @t, @t, @t+128, shape=(1, 3, 2, 8), stride2=(16, 16, 8, 0)
