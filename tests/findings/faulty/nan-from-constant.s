; An infinity that the kernel asks for is no fault, but the difference of two is.
.chip mlu270
.output y f32 32
.buffer t nram 0 128
  vdup.f32 @t, -inf, count=32
  vsub.f32 @t, @t, @t, count=32 ; warning not-a-number: from -inf and -inf
  barrier all
  copy.f32 @y, @t, count=32
