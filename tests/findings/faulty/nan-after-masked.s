; The first logarithm of 0 is masked away, and the second is not.
.cores 2
.output y f16 16
.buffer t ub 0 32 zeroed
  vln.f16 @t, @t, mask=16
  barrier v
  vmaxs.f16 @t, @t, 0, mask=16
  barrier v
  vln.f16 @t, @t, mask=3 ; warning not-a-number: from 0, and so 3 elements of output 'y' are not finite: element 0 is -inf
  barrier all
  copy.f16 @y, @t, length=1
