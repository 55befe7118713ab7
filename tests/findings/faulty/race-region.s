; A load and its use in one parallel region.
.chip bm1684x
.input x f32 16
.buffer a lmem 0 64
  parallel_begin
  copy.f32 @a, @x, shape=(1, 1, 1, 16)
  vabs.f32 @a, @a, shape=(1, 1, 1, 16) ; error race: `parallel_end`
  parallel_end
