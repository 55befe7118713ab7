.buffer kept ub 0 32
.buffer a ub 32 256 zeroed
.scoped bits ub
  alloc @bits, 512, 32
  vdup.f16 @bits, 0, mask=16
  barrier all
  vreduce.f16 @kept, 0, @a, @bits
