.output y u32 8
.buffer scores ub 0 128 type f32
.buffer indices ub 128 128 zeroed
.buffer sorted ub 256 256
  vdup.f32 @scores, 1, mask=32
  barrier v
  vsort32.f32 @sorted, @scores, @indices
  barrier all
  copy.u32 @y, @sorted, length=1
