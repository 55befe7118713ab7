.workspace w u8 8589934592
  mov %offset, 0
  mov %i, 0
next:
  ld.u8 %v, @w, %offset
  add.u32 %offset, %offset, 0x40000000 ; warning integer-overflow: giving 0 where the true value is 4294967296
  add %i, %i, 1
  blt %i, 6, next
