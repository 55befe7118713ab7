.output y i32 9
.buffer a ub 0 32
  vdup.i32 @a, 1, mask=8
  barrier all
  copy.i32 @y, @a, length=1
  barrier all
  st.i32 @y, 32, 1
