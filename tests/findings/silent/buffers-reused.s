; Each buffer is written again before it is read again.
.output y i32 24
.buffer a ub 0 32
.buffer b ub 0 32
  vdup.i32 @a, 1, mask=8
  barrier all
  copy.i32 @y, @a, length=1
  barrier all
  vdup.i32 @b, 2, mask=8
  barrier all
  copy.i32 @y+32, @b, length=1
  barrier all
  vdup.i32 @a, 3, mask=8
  barrier all
  copy.i32 @y+64, @a, length=1
