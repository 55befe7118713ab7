; A block-rounded load takes in bytes that another core writes, and never uses them.
.cores 2
.output y f16 22 zeroed
.buffer a ub 0 32
  special r1, block_id
  mul r1, r1, 22
  add r1, r1, @y
  copy.f16 @a, r1, length=1
  barrier all
  vadds.f16 @a, @a, 1, mask=16
  barrier all
  copy_pad.f16 r1, @a, length=22
