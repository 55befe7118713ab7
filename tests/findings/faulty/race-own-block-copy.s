; A copy within the UB shifts its data.
.buffer t ub 0 8192 zeroed
  copy.f16 @t, @t+32, length=4 ; error race: while it reads them
