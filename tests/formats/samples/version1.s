; Format version 1. Every later npusim must assemble this file, so never edit it.
.npusim 1
.name add_bias
.chip ascend310
.blocks 1
.cores 1

.input x f16 4x256
.output z f16 like x
.workspace table i16 4 zeroed
.data table i16 1, -2
.buffer tile ub 0 2048
.scoped "scratch 1" ub
.arg n %n i64 elements x
.arg bias %bias f16 = 1.5

  copy.f16 @tile, @x, length=64
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  mov %offset, 0
loop:
  add r0, @tile, %offset            // 128 elements a turn
.loc "add_bias.py" 12 "Add"
  vadds.f16 r0, r0, %bias, repeat=1, mask=128, rep=(8, 8)
.loc
  add %offset, %offset, 256
  blt.i32 %offset, 2048, loop
  set_flag v, mte3, 0
  wait_flag v, mte3, 0
  copy.f16 @z, @tile+0, length=64
