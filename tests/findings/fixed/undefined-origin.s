.output y f32 8
.buffer early ub 0 64 type f32 zeroed
.buffer late ub 64 32 type f32
.buffer t ub 128 64
  vrelu.f32 @t, @early+32, mask=8
  vrelu.f32 @t+32, @late, mask=8
  barrier all
  copy.f32 @y, @t, length=1
