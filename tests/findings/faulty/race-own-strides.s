; The second repeat writes what the third reads.
.buffer t ub 0 8192 zeroed
  vabs.f32 @t, @t, repeat=3, rep=(16, 8) ; error race: while it reads them
