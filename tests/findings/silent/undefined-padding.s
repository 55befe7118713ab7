; Undefined padding is copied and computed on, and stays out of the output.
.input x f16 5
.output y f16 5
.buffer a ub 0 256
.buffer b ub 256 256
  copy.f16 @a, @x, length=1
  barrier all
  vmuls.f16 @a, @a, 500, mask=5
  barrier v
  vmul.f16 @b, @b, @b
  vadds.f16 @a, @a, 1
  barrier v
  vmuls.f16 @b, @b, 60000
  barrier all
  ld.f16 r1, @b, 0
  add.f16 r1, r1, r1
  copy.f16 @y, @a, length=1
