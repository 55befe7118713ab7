; Cores add into an output that nothing has cleared.
.cores 3
.output total f32 16
.buffer t ub 0 64 zeroed
  copy.f32 @total, @t, length=2, atomic=1 ; error uninitialized: nothing had written total[0:16]
