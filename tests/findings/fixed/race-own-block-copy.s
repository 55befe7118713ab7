.buffer t ub 0 8192 zeroed
  copy.f16 @t, @t+128, length=4
