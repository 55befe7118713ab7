; A cluster's barrier does not order another cluster.
.chip mlu270
.blocks 8
.group 8
.workspace w i32 1
  special r1, block_id
  bne r1, 0, meet
  st.i32 @w, 0, 7
meet:
  core_barrier cluster
  ld.i32 r2, @w, 0 ; error core-overlap: core 4 reads
  bne.i32 r2, 7, end
end:
