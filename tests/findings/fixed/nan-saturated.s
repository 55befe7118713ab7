.chip ascend910a
.output y f16 16
.buffer t ub 0 32 zeroed
  vdiv.f16 @t, @t, @t, mask=5
  barrier v
  vmuls.f16 @t, @t, 0, mask=16
  barrier all
  copy.f16 @y, @t, length=1
