; Two blocks run on one core here, but may run side by side on a card.
.cores 1
.blocks 2
.output y f16 16
.buffer a ub 0 32
  special r1, block_id
  cvt.f16.i64 r2, r1
  vdup.f16 @a, r2, mask=16
  barrier all
  copy.f16 @y, @a, length=1 ; error core-overlap: block 1 on core 0 writes bytes 0 to 32 of 'y', which its block 0 writes
