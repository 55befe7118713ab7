; An undefined scalar is computed on, and reaches no output.
.buffer a ub 0 512
  ld.f16 r1, @a, 0
  vdup.f16 @a+256, r1
