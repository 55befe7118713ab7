; Two blocks add in different types.
.blocks 2
.output y f32 16 zeroed
.buffer a ub 0 64 zeroed
  special %block, block_id
  bne %block, 0, second
  copy.f32 @y, @a, length=1, atomic=1
  exit
second:
  copy.f16 @y, @a, length=1, atomic=1 ; error core-overlap: one operation and type
