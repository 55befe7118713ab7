.output y f16 48
.buffer t ub 0 64 zeroed
  copy.f16 @t, @y+32, length=1
  barrier all
  copy.f16 @y+32, @t, length=1
  copy.f16 @y, @t+32, length=1
  copy.f16 @y+64, @t+32, length=1
