; Undefined bytes reach an output through arithmetic.
.output y f16 16
.buffer a ub 0 32
.buffer b ub 32 32
  vdup.f16 @a, 1, mask=11
  barrier v
  vadds.f16 @b, @a, 1, mask=16
  barrier all
  copy.f16 @y, @b, length=1 ; error uninitialized: began in 'a' reaches output 'y': elements 11 to 15
