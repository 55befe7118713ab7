.output y u8 1
.workspace w u8 3
.data w u8 1, 2, 3
.undefined w 0, 2
  ld.u8 %v, @w, 1
  st.u8 @y, 0, %v
