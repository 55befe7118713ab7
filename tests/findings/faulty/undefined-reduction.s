; One undefined lane spoils a sum.
.output y f16 1
.buffer a ub 0 256
.buffer b ub 256 32
  vdup.f16 @a, 1, mask=127
  barrier v
  vcadd.f16 @b, @a, mask=128
  barrier all
  copy.f16 @y, @b, length=1 ; error uninitialized: elements 0 (2 B)
