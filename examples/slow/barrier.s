; Double buffering, undone by a barrier on all pipes in each iteration.
.npusim 1
.name barrier
.cores 1
.workspace x f16 131072 zeroed
.workspace y f16 131072
.buffer tiles ub 0 16384

  set_flag mte3, mte2, 0            ; both tiles start free
  set_flag mte3, mte2, 1
  mov r0, 0                         ; bytes done
  mov r1, 0                         ; the tile in use
next:
  mul r2, r1, 8192
  add r2, r2, @tiles
  add r3, r0, @x
  add r4, r0, @y
  wait_flag mte3, mte2, r1
  copy.f16 r2, r3, length=256
  set_flag mte2, v, r1
  wait_flag mte2, v, r1
  vexp.f16 r2, r2, repeat=32
  set_flag v, mte3, r1
  wait_flag v, mte3, r1
  copy.f16 r4, r2, length=256
  set_flag mte3, mte2, r1
  barrier all
  xor r1, r1, 1
  add r0, r0, 8192
  blt r0, 262144, next
  wait_flag mte3, mte2, 0
  wait_flag mte3, mte2, 1
