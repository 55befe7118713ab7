.buffer t ub 0 2048 zeroed
  mov %to, @t+1024
loop:
  vabs.f32 %to, @t
  barrier v
  sub %to, %to, 256
  bne %to, @t, loop
