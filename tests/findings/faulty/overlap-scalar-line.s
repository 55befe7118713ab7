; 16 cores each store one adjacent int32 from the scalar unit.
.cores 16
.workspace y i32 16
  special r1, block_id
  mul r2, r1, 4
  st.i32 @y, r2, r1 ; error core-overlap: 64 B line
