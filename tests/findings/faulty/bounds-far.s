.input x u8 64
  ld.u8 %v, @x, -1000000 ; error out-of-bounds: 1000000 B before its start
