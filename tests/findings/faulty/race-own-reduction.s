; The first result lands in the second repeat's source.
.buffer t ub 0 8192 zeroed
  vcadd.f32 @t+256, @t, repeat=2 ; error race: while it reads them
