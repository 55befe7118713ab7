.buffer t ub 0 8192 zeroed
  vtranspose.f16 @t, @t
