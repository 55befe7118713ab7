; The last N % cores elements are never stored.
.cores 2
.output y f16 33
.buffer a ub 0 32 zeroed
  special r1, block_id
  mul r1, r1, 32
  add r1, r1, @y
  copy.f16 r1, @a, length=1 ; error unwritten-output: elements 32 (2 B)
