.cores 2
.workspace limits f32 8 zeroed
.output y f32 8
.buffer t ub 0 32 zeroed
.buffer bits ub 32 32
  special %id, block_id
  bne %id, 0, reader
  vdup.f32 @t, 7, mask=8
  barrier all
  copy_pad.f32 @limits+24, @t, length=8
  exit
reader:
  copy_pad.f32 @t, @limits, length=24, pad=(0, 2)
  barrier all
  vcmps_gt.f32 @bits, @t, 1, mask=8
  barrier v
  vdup.f32 @t, 1, mask=8
  barrier v
  vsels.f32 @t, @bits, @t, 0, mask=8
  barrier all
  copy.f32 @y, @t, length=1
