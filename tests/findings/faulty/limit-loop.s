; An endless loop.
  mov r1, 0
loop:
  add r1, r1, 2 ; error limit: --instruction-limit
  bne r1, 101, loop
