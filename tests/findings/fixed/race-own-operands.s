.buffer a ub 0 512 zeroed
  vabs.f16 @a+256, @a
