.chip ascend910a
.buffer a ub 0 256
  vdiv.f16 @a, @a, @a
