.scoped a ub
  alloc @a, 0, 256
  vdup.f16 @a, 1
  free @a
