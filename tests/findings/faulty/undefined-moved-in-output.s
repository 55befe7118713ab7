; An output's unwritten bytes go back to another place.
.output y f16 48
.buffer t ub 0 64 zeroed
  copy.f16 @t, @y+32, length=1
  barrier all
  copy.f16 @y, @t, length=2 ; error uninitialized: nothing had written y[16:32]
  copy.f16 @y+64, @t+32, length=1
