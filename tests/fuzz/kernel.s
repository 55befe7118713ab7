; What the debugger's commands, the dumps and the elements are about.
.npusim 1
.cores 2
.blocks 2
.input x f16 2x256
.output y f16 2x256
.buffer tile ub 0 256 type f16

  special r0, block_id
  mul r0, r0, 512
  mov r1, 0
next:
  add r2, r0, @x
  add r3, r0, @y
  copy.f16 @tile, r2, length=8
  barrier all
  vmuls.f16 @tile, @tile, 3
  barrier all
  copy.f16 r3, @tile, length=8
  barrier all
  add r0, r0, 256
  add r1, r1, 1
  blt r1, 2, next
