.chip bm1684x
.input x f32 16
.buffer a lmem 0 64
  copy.f32 @a, @x, shape=(1, 1, 1, 16)
  parallel_begin
  vabs.f32 @a, @a, shape=(1, 1, 1, 16)
  parallel_end
