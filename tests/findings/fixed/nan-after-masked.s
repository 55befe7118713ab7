.cores 2
.output y f16 16
.buffer t ub 0 32 zeroed
  vln.f16 @t, @t, mask=16
  barrier v
  vmaxs.f16 @t, @t, 0, mask=16
  barrier v
  barrier all
  copy.f16 @y, @t, length=1
