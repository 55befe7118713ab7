.workspace w i32 16 zeroed
.buffer a ub 0 32
  st.i32 @w, 4, 7
  barrier all
  copy.i32 @a, @w, length=1 ; error stale-cache: the store by st at test.s:3 may still be in
