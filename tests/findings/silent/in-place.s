; The source and the destination coincide.
.buffer a ub 0 1024 zeroed
  vadd.f16 @a, @a, @a, repeat=4
