; Block-rounded copies within the padding behind each tensor.
.input x f16 17
.output y f16 17
.buffer a ub 0 96
  copy.f16 @a, @x, length=3
  barrier all
  copy.f16 @y, @a, length=3
