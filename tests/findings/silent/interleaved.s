; Strided accesses whose spans overlap and whose bytes do not.
.cores 2
.input x f16 128
.output y f16 256
.buffer a ub 0 512
  copy.f16 @a, @x, bursts=8, length=1, gap=(1, 0)
  vdup.f16 @a+32, 1, blk=(2)
  barrier all
  special r1, block_id
  mul r1, r1, 32
  add r2, r1, @y
  add r3, r1, @a
  copy.f16 r2, r3, bursts=8, length=1, gap=(1, 1)
