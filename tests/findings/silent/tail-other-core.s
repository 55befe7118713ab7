; A tail stepped back over another core's equal bytes.
.cores 2
.input x f16 22
.output y f16 22
.buffer a ub 0 32
  special r1, block_id
  mul r1, r1, 12
  add r2, r1, @x
  add r3, r1, @y
  copy.f16 @a, r2, length=1
  barrier all
  copy.f16 r3, @a, length=1
