.buffer a ub 0 256
  wait_flag mte2, v, 0
  mov r1, 0
loop:
  barrier v
  add r1, r1, 1
  blt r1, 31, loop
  set_flag mte2, v, 0
