; A broadcast in place.
.buffer t ub 0 8192 zeroed
  vbcb.f32 @t, @t ; error race: give the destination its own memory
