.chip ascend910b
.input x f32 256
.output y f32 64
.buffer a ub 0 1024
.buffer b ub 1024 256
  copy.f32 @a, @x, length=32
  barrier all
  mov %from, @a+1020
  mov %i, 0
loop:
  ld.f32 %u, %from, 0
  shl %at, %i, 2
  ld.f32 %v, @x, %at
  mul.f32 %u, %u, %v
  st.f32 @b, %at, %u
  add %from, %from, -8
  add %i, %i, 1
  blt %i, 64, loop
  barrier all
  copy.f32 @y, @b, length=8
