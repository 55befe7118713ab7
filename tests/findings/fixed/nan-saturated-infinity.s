.chip ascend310
.output y f16 16
.buffer t ub 0 32 zeroed
  vln.f16 @t, @t, mask=16
  barrier v
  vexp.f16 @t, @t, mask=16
  barrier all
  copy.f16 @y, @t, length=1
