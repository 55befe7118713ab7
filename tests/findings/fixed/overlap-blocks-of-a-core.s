; Each block stores its own bytes.
.cores 1
.blocks 2
.output y f16 32
.buffer a ub 0 32
  special r1, block_id
  cvt.f16.i64 r2, r1
  vdup.f16 @a, r2, mask=16
  barrier all
  mul r3, r1, 32
  add r3, r3, @y
  copy.f16 r3, @a, length=1
