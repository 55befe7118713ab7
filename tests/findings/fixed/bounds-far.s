.input x u8 64
  ld.u8 %v, @x, 0
