; A cube core multiplies tiles, and its two vector cores each take exp of half of every result.
; With one slot between them they take turns. Try -p slots=2, -p products=16 or -p passes=16.
.npusim 1
.name turns
.chip ascend910b
.kinds cube=1, vector=2
.blocks 2
.arg slots %slots i64 = 1
.arg products %products i64 = 1
.arg passes %passes i64 = 1
.workspace a f16 128x128 zeroed
.workspace between f32 2x2x128x128
.workspace y f32 2x12x128x128
.buffer left l0a 0 32768
.buffer right l0b 0 32768
.buffer sums l0c 0 131072
.buffer halves ub 0 131072

entry cube
  special %base, block_id
  mul %base, %base, 131072
  add %base, %base, @between
  load2d.f16 @left, @a, repeat=64
  load2d.f16 @right, @a, repeat=64
  set_flag mte2, m, 0
  wait_flag mte2, m, 0
  set_flag fix, m, 0
  set_flag fix, m, 1
  mov %tile, 0
multiply:
  and %side, %tile, 1
  mul %sums, %side, 65536
  add %sums, %sums, @sums
  wait_flag fix, m, %side
  mov %done, 0
product:
  setne %adds, %done, 0
  mmad.f32.f16 %sums, @left, @right, 0, size=(128, 128, 128), accumulate=%adds
  add %done, %done, 1
  blt %done, %products, product
  set_flag m, fix, %side
  wait_flag m, fix, %side
  rem %slot, %tile, %slots
  mul %slot, %slot, 65536
  add %slot, %slot, %base
  wait_core_flag 1                       ; both vector cores have read the slot
  fixpipe.f32.f32 %slot, %sums, 0, size=(128, 128), layout=1
  set_core_flag fix, 2, 0                ; the slot is full
  set_flag fix, m, %side
  add %tile, %tile, 1
  blt %tile, 12, multiply
  wait_flag fix, m, 0
  wait_flag fix, m, 1
collect:
  wait_core_flag 1
  sub %slots, %slots, 1
  blt 0, %slots, collect

entry vector
  special %block, block_id
  special %half, sub_block_id
  mul %half, %half, 32768
  mul %base, %block, 131072
  add %base, %base, %half
  add %base, %base, @between
  mul %y, %block, 786432
  add %y, %y, %half
  add %y, %y, @y
  mov %done, 0
offer:
  set_core_flag mte2, 2, 1               ; each slot starts free
  add %done, %done, 1
  blt %done, %slots, offer
  set_flag mte3, mte2, 0
  set_flag mte3, mte2, 1
  mov %tile, 0
finish:
  and %side, %tile, 1
  mul %in, %side, 65536
  add %in, %in, @halves
  add %out, %in, 32768
  rem %slot, %tile, %slots
  mul %slot, %slot, 65536
  add %slot, %slot, %base
  wait_core_flag 0
  wait_flag mte3, mte2, %side
  copy.f32 %in, %slot, length=1024
  set_core_flag mte2, 2, 1
  set_flag mte2, v, %side
  wait_flag mte2, v, %side
  mov %done, 0
pass:
  vexp.f32 %out, %in, repeat=128
  barrier v
  add %done, %done, 1
  blt %done, %passes, pass
  set_flag v, mte3, %side
  wait_flag v, mte3, %side
  copy.f32 %y, %out, length=1024
  set_flag mte3, mte2, %side
  add %y, %y, 65536
  add %tile, %tile, 1
  blt %tile, 12, finish
  wait_flag mte3, mte2, 0
  wait_flag mte3, mte2, 1
