.input x i32 4
  ld.i32 r1, @x, 0
