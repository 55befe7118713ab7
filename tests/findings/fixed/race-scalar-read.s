.input x i32 8
.buffer a ub 0 32
  copy.i32 @a, @x, length=1
  set_flag mte2, s, 0
  wait_flag mte2, s, 0
  ld.i32 r1, @a, 0
