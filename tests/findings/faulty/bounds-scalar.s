; A scalar load before a tensor.
.input x i32 4
  ld.i32 r1, @x, -4 ; error out-of-bounds: 4 B before its start
