; A buffer that is allocated afresh is undefined.
.output y f16 16
.scoped a ub
  alloc @a, 0, 32
  vdup.f16 @a, 1, mask=16
  barrier all
  alloc @a, 0, 32
  copy.f16 @y, @a, length=1 ; error uninitialized: elements 0 to 15
