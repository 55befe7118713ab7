.cores 3
.output total f32 16 zeroed
.buffer t ub 0 64 zeroed
  copy.f32 @total, @t, length=2, atomic=1
