; Undefined bits read as poison, which keeps 5 lanes in 8: 80 elements.
.buffer kept ub 0 32
.buffer a ub 32 256 zeroed
.scoped bits ub
  alloc @bits, 512, 32
  vdup.f16 @bits, 0, mask=16
  barrier all
  alloc @bits, 512, 32
  vreduce.f16 @kept, 0, @a, @bits ; error out-of-bounds: bytes 0 to 160 of 'kept'
