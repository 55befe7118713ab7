.cores 2
.output y f16 22
.buffer a ub 0 32
  special r1, block_id
  cvt.f16.i64 r2, r1
  vdup.f16 @a, r2, mask=16
  barrier all
  mul r3, r1, 22
  add r3, r3, @y
  copy_pad.f16 r3, @a, length=22
