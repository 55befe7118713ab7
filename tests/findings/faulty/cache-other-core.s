.cores 2
.workspace w i32 32 zeroed
  special %id, block_id
  bne %id, 0, meet
  st.i32 @w, 64, 7
  dcache_flush @w
meet:
  core_barrier all
  ld.i32 %v, @w, 64 ; error stale-cache: st at test.s:5 on core 0
