; The set comes only after more instructions than the queue holds.
.buffer a ub 0 256
  wait_flag mte2, v, 0 ; error deadlock: the queue of v is full
  mov r1, 0
loop:
  barrier v
  add r1, r1, 1
  blt r1, 32, loop
  set_flag mte2, v, 0
