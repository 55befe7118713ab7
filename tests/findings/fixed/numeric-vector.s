.buffer a ub 0 256 zeroed
  vdup.f16 @a+64, 30000, mask=16
  barrier v
  vadd.f16 @a, @a, @a
