.cores 16
.workspace y i32 16x16
  special r1, block_id
  mul r2, r1, 64
  st.i32 @y, r2, r1
