; The logarithm of 0 is -65504 here. Its exponential is as good as that of an infinity.
.chip ascend310
.output y f16 16
.buffer t ub 0 32 zeroed
  vln.f16 @t, @t, mask=16 ; warning not-a-number: from 0; it saturates
  barrier v
  vabs.f16 @t, @t, mask=16
  barrier all
  copy.f16 @y, @t, length=1
