.output y i32 16
.buffer sum ub 0 64
.buffer tile ub 64 64
  vdup.i32 @sum, 1, mask=16
  barrier v
  vdup.i32 @tile, 2, mask=16
  barrier all
  copy.i32 @y, @sum, length=2
