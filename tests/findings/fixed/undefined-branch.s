.buffer a ub 0 32
  st.i32 @a, 0, 1
  ld.i32 r1, @a, 0
  add r2, r1, 1
  beq r2, 0, end
end:
