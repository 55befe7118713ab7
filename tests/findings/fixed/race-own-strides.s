.buffer t ub 0 8192 zeroed
  vabs.f32 @t, @t, repeat=3, rep=(8, 16)
