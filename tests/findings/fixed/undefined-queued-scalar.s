.output y f32 8
.buffer t ub 0 32
  mov %value, 0
  wait_flag mte2, v, 0
  vdup.f32 @t, %value, mask=8
  set_flag mte2, v, 0
  barrier all
  copy.f32 @y, @t, length=1
