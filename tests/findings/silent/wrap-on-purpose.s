; A hash that is masked, a wrap that is undone, and a counter that passes 0 after its last use.
.input x u8 256
  mov %hash, 1
  mov %i, 99
next:
  mul.u32 %hash, %hash, 2654435761
  and.u32 %index, %hash, 255
  ld.u8 %v, @x, %index
  shr.u32 %index, %hash, 24
  ld.u8 %v, @x, %index
  add.i32 %far, %i, 2147483647
  sub.i32 %near, %far, 2147483647
  ld.u8 %v, @x, %near
  ld.u8 %v, @x, %i
  add.u32 %i, %i, 0xffffffff
  bne.u32 %i, 0xffffffff, next
