; This chip gives 0 for 0 / 0. A product with 0 masks that away.
.chip ascend910a
.output y f16 16
.buffer t ub 0 32 zeroed
  vdiv.f16 @t, @t, @t, mask=5 ; warning not-a-number: decides 5 elements of output 'y', first element 0
  barrier v
  vadds.f16 @t, @t, 3, mask=16
  barrier all
  copy.f16 @y, @t, length=1
