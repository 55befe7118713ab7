.blocks 2
.output y f32 16 zeroed
.buffer a ub 0 64 zeroed
  special %block, block_id
  add %mode, %block, 1
  mul %at, %block, 32
  add %at, %at, @y
  copy.f32 %at, @a, length=1, atomic=%mode
