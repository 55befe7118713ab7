.cores 2
.output y f32 8
.buffer t ub 0 32
  special %id, block_id
  vdup.f32 @t, -1, mask=8
  barrier v
compute:
  vrelu.f32 @t, @t, mask=8
  barrier all
  copy.f32 @y, @t, length=1
