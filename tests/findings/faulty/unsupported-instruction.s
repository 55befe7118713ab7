; The 310 cannot divide vectors.
.chip ascend310
.buffer a ub 0 256
  vdiv.f16 @a, @a, @a ; error unsupported: the chip ascend310 lacks vdiv
