.cores 2
.workspace w i32 32
.buffer a ub 0 32
  special %id, block_id
  bne %id, 0, scalar
  vdup.i32 @a, 1, mask=8
  barrier all
  copy.i32 @w, @a, length=1
  exit
scalar:
  st.i32 @w, 64, 2
