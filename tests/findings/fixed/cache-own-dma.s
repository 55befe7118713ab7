.workspace w i32 16 zeroed
.buffer a ub 0 32
  st.i32 @w, 4, 7
  dcache_flush @w+4
  barrier all
  copy.i32 @a, @w, length=1
