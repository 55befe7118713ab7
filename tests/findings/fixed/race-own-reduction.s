.buffer t ub 0 8192 zeroed
  vcadd.f32 @t, @t, repeat=2
