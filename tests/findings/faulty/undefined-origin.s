; One buffer holds undefined data from two others, and only the earlier reaches the output.
.output y f32 8
.buffer early ub 0 64 type f32
.buffer late ub 64 32 type f32
.buffer t ub 128 64
  vrelu.f32 @t, @early+32, mask=8
  vrelu.f32 @t+32, @late, mask=8
  barrier all
  copy.f32 @y, @t, length=1 ; error uninitialized: nothing had written early[8:16] when vrelu at test.s:6 read it
