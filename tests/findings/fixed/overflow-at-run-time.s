.scoped tile ub
  mov r1, 196608
  alloc @tile, 0, r1
