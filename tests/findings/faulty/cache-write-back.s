.output y i32 9
.buffer a ub 0 32
  vdup.i32 @a, 1, mask=8
  barrier all
  copy.i32 @y, @a, length=1
  st.i32 @y, 32, 1 ; error stale-cache: undoes what copy at test.s:5 wrote to bytes 0 to 32
