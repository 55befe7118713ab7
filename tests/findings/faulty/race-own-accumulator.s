; The sum is carried in the first source.
.buffer t ub 0 8192 zeroed
  vadd.f32 @t, @t, @t+256, repeat=4, rep=(0, 0, 8) ; error race: swap the sources
