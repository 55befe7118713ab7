.scoped outer ub
.scoped inner ub
  alloc @outer, 0, 64
  st.i32 @outer, 40, 1
  alloc @inner, 32, 32
  mov %i, 0
fill:
  st.i32 @inner, %i, 2
  add %i, %i, 4
  blt %i, 32, fill
  free @inner
  ld.i32 %v, @outer, 40 ; error buffer-overlap: through 'inner'
