; A row of zeros is scaled by 127 over its maximum, and quantised.
.output y i8 32
.buffer t ub 0 64 zeroed
.buffer q ub 64 32
  ld.f16 %top, @t, 0
  cvt.f32.f16 %top, %top
  div.f32 %scale, 127, %top ; warning not-a-number: from 127 and 0; it saturates or is converted to a number, and so decides 32 elements of output 'y'
  cvt.f16.f32 %scale, %scale
  vmuls.f16 @t, @t, %scale, mask=32
  barrier v
  vconv.i8.f16 @q, @t, mask=32
  barrier all
  copy.i8 @y, @q, length=1
