; A tail stepped back over equal bytes.
.input x f16 22
.output y f16 22
.buffer a ub 0 64
  copy.f16 @a, @x, length=1
  copy.f16 @a+32, @x+12, length=1
  barrier all
  copy.f16 @y, @a, length=1
  copy.f16 @y+12, @a+32, length=1
