; A core reads its own stores from its cache, which is written back at the end.
.output y i32 2
  st.i32 @y, 0, 5
  ld.i32 %v, @y, 0
  st.i32 @y, 4, %v
