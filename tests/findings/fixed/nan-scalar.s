.output y f32 8
.buffer t ub 0 32 zeroed
  ld.f32 %top, @t, 0
  max.f32 %top, %top, 1e-9
  div.f32 %scale, 3, %top
  vmuls.f32 @t, @t, %scale, mask=8
  barrier all
  copy.f32 @y, @t, length=1
