; A buffer whose size is known only when it runs.
.scoped tile ub
  mov r1, 196640
  alloc @tile, 0, r1 ; error memory-overflow: 32 B past
