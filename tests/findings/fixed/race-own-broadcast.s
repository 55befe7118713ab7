.buffer t ub 0 8192 zeroed
  vbcb.f32 @t+256, @t
