.workspace w u8 8589934592
  mov %offset, 0
  mov %i, 0
next:
  ld.u8 %v, @w, %offset
  add %offset, %offset, 0x40000000
  add %i, %i, 1
  blt %i, 6, next
