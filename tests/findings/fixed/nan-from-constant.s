.chip mlu270
.output y f32 32
.buffer t nram 0 128
  vdup.f32 @t, -inf, count=32
  vadd.f32 @t, @t, @t, count=32
  barrier all
  copy.f32 @y, @t, count=32
