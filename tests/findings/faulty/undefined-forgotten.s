.output y i32 1
.buffer a stack 0 8 zeroed
  forget @a+4, 4
  ld.i32 %v, @a, 4
  st.i32 @y, 0, %v ; error uninitialized: bytes 4 to 8 of 'a'
