.buffer a ub 0 512
  mov r1, 128
  vdup.f16 @a, 1, mask=r1
