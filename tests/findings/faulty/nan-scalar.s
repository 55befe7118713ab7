; The infinity is made by the scalar unit, and the NaN later.
.output y f32 8
.buffer t ub 0 32 zeroed
  ld.f32 %top, @t, 0
  div.f32 %scale, 3, %top ; warning not-a-number: from 3 and 0, and so 8 elements of output 'y' are not finite: element 0 is NaN
  vmuls.f32 @t, @t, %scale, mask=8
  barrier all
  copy.f32 @y, @t, length=1
