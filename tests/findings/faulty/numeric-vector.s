; float16 60000 + 60000.
.buffer a ub 0 256 zeroed
  vdup.f16 @a+64, 60000, mask=16
  barrier v
  vadd.f16 @a, @a, @a ; warning numeric-overflow: first at element 32 of 'a'
