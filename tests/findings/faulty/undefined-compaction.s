; With the poison nothing is kept, but on a card something may overwrite the zeros.
.output y f32 8
.buffer a ub 0 256 type f32
.buffer bits ub 256 32
.buffer kept ub 512 256 zeroed
.buffer values ub 768 256 zeroed
  vcmps_gt.f32 @bits, @a, 0
  barrier v
  vreduce.f32 @kept, 0, @values, @bits
  barrier all
  copy.f32 @y, @kept, length=1 ; error uninitialized: nothing had written a[0:64]
