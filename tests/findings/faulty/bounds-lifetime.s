; A buffer used after its scope.
.scoped a ub
  alloc @a, 0, 256
  free @a
  vdup.f16 @a, 1 ; error out-of-bounds: outside its lifetime
