.cores 2
.workspace w i32 16 zeroed
.buffer a ub 0 32
  ld.i32 %v, @w, 60
  special %id, block_id
  bne %id, 0, meet
  vdup.i32 @a, 1, mask=8
  barrier all
  copy.i32 @w, @a, length=1
meet:
  core_barrier all
  dcache_flush @w
  ld.i32 %v, @w, 0
