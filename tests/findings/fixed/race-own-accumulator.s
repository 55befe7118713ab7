.buffer t ub 0 8192 zeroed
  vadd.f32 @t, @t+256, @t, repeat=4, rep=(0, 8, 0)
