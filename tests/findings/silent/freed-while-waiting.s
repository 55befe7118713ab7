; An instruction that waits in its queue keeps the buffer that it was issued with.
.output y f16 128
.scoped a ub
.buffer b ub 0 256
  alloc @a, 0, 256
  wait_flag mte2, v, 0
  vdup.f16 @a, 1
  free @a
  set_flag mte2, v, 0
  barrier all
  copy.f16 @y, @b, length=8
