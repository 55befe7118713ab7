; The destination moves, and meets the source only on the last trip.
.buffer t ub 0 2048 zeroed
  mov %to, @t+1024
loop:
  vabs.f32 %to, @t, repeat=2 ; error race: while it reads them
  barrier v
  sub %to, %to, 256
  bne %to, @t, loop
