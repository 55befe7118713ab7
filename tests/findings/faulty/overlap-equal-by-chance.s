; Both cores store zeros, but those of core 0 come from the poison.
.cores 2
.output y f32 8
.buffer t ub 0 32
  special %id, block_id
  beq %id, 0, compute
  vdup.f32 @t, -1, mask=8
  barrier v
compute:
  vrelu.f32 @t, @t, mask=8
  barrier all
  copy.f32 @y, @t, length=1 ; error core-overlap: core 1 writes bytes 0 to 32
