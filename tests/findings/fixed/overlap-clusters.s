.chip mlu270
.blocks 8
.group 8
.workspace w i32 1
  special r1, block_id
  bne r1, 0, meet
  st.i32 @w, 0, 7
meet:
  core_barrier all
  ld.i32 r2, @w, 0
  bne.i32 r2, 7, end
end:
