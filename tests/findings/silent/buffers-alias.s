; Data passes between a buffer and its declared alias.
.output y i32 8
.buffer floats ub 0 32
.buffer bits ub 0 32 alias
  vdup.f32 @floats, 1, mask=8
  barrier all
  copy.i32 @y, @bits, length=1
