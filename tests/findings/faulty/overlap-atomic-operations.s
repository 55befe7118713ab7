; One block adds, and the other keeps the maximum.
.blocks 2
.output y f32 16 zeroed
.buffer a ub 0 64 zeroed
  special %block, block_id
  add %mode, %block, 1
  copy.f32 @y, @a, length=1, atomic=%mode ; error core-overlap: one operation and type
