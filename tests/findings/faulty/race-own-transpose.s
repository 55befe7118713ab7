; A tile may be transposed in place, but not shifted.
.buffer t ub 0 8192 zeroed
  vtranspose.f16 @t+32, @t ; error race: while it reads them
