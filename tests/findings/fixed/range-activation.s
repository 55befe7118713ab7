.chip mlu270
.output y f32 32
.buffer t nram 0 128
  vdup.f32 @t, -4, count=32
  vrec.f32 @t, @t, count=32, activation=(12, 2000000)
  vmuls.f32 @t, @t, 0, count=32, clamp=1
  barrier all
  copy.f32 @y, @t, count=32
