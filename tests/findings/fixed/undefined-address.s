.input x f16 16
.buffer index ub 0 32
.buffer a ub 32 64
  vdup.i32 @index, 0, mask=8
  barrier v
  copy.i32 @a, @index, length=1
  barrier all
  ld.i32 r1, @a, 0
  add r1, r1, @x
  copy.f16 @a+32, r1, length=1
