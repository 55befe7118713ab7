.output y f16 16
.scoped a ub
  alloc @a, 0, 32
  vdup.f16 @a, 1, mask=16
  barrier all
  copy.f16 @y, @a, length=1
