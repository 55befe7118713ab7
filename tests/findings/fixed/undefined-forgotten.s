.output y i32 1
.buffer a stack 0 8 zeroed
  forget @a+4, 4
  ld.i32 %v, @a, 0
  st.i32 @y, 0, %v
