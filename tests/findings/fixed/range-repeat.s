.buffer a ub 0 65536
  vdup.f16 @a, 1, repeat=255
