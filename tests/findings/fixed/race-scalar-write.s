.buffer a ub 0 512 zeroed
  st.f16 @a, 6, 1
  set_flag s, v, 0
  wait_flag s, v, 0
  vabs.f16 @a+256, @a
