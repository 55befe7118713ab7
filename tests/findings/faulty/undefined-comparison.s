; Three lanes of a byte of comparison bits are undefined.
.output y f32 8
.buffer a ub 0 32 type f32
.buffer bits ub 32 32
.buffer t ub 64 32 zeroed
  vdup.f32 @a, 2, mask=5
  barrier v
  vcmps_lt.f32 @bits, @a, 3, mask=8
  barrier v
  vsels.f32 @t, @bits, @t, 1, mask=8
  barrier all
  copy.f32 @y, @t, length=1 ; error uninitialized: elements 5 to 7 (12 B); nothing had written a[5:8]
