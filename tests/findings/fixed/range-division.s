  mov r1, 2
  div r2, 8, r1
