.chip mlu270
.blocks 2
.output y f32 32 zeroed
.buffer a nram 0 128 zeroed
  special %block, block_id
  bne %block, 0, second
  lock
  copy.f32 @y, @a, count=32
  barrier all
  unlock
  exit
second:
  lock
  atomic_adds.f32 @a, @y, 1, count=32
  barrier all
  unlock
