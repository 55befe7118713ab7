.buffer a ub 0 64000
.buffer b ub 64000 64000
.buffer c ub 128000 64000
  vdup.f16 @c, 0
