; A vector read of a scalar store.
.buffer a ub 0 512 zeroed
  st.f16 @a, 6, 1
  vabs.f16 @a+256, @a ; error race: bytes 6 to 8 of 'a'
