  mov r1, 0
loop:
  add r1, r1, 1
  bne r1, 101, loop
