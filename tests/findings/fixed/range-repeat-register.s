.buffer a ub 0 65536
  mov r1, 255
  vdup.f16 @a, 1, repeat=r1
