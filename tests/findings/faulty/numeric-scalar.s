; The same on the scalar unit.
  mov.f16 r1, 60000
  add.f16 r1, r1, r1 ; warning numeric-overflow: overflows float16
