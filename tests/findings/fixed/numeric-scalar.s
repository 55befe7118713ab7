  mov.f16 r1, 30000
  add.f16 r1, r1, r1
