; A defined operand decides each result, whatever the undefined one is.
.output y i16 64
.buffer junk ub 0 32
.buffer t ub 32 128 zeroed
  vand.i16 @t, @junk, @t, mask=16
  vmuls.i16 @t+32, @junk, 0, mask=16
  vsub.i16 @t+64, @junk, @junk, mask=16
  vshl.i16 @t+96, @junk, 8, mask=16
  barrier v
  vshl.i16 @t+96, @t+96, 8, mask=16
  barrier all
  copy.i16 @y, @t, length=4
