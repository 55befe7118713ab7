; A scalar read of a load's data.
.input x i32 8
.buffer a ub 0 32
  copy.i32 @a, @x, length=1
  ld.i32 r1, @a, 0 ; error race: set_flag mte2, s
