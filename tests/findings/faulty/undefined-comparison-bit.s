; The scalar unit tests one of the bits.
.buffer a ub 0 32 type f32
.buffer bits ub 32 32
  vdup.f32 @a, 2, mask=5
  barrier v
  vcmps_lt.f32 @bits, @a, 3, mask=8
  barrier all
  ld.u16 %word, @bits, 0
  shr %word, %word, 5
  and %word, %word, 1
  beq %word, 0, done ; error uninitialized: it began in 'a'; nothing had written a[5:8]
done:
