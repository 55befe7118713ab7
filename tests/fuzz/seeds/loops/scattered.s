.chip bm1684x
.input x u8 128
.output y u32 64
  undef %last
  st.u32 @y, 0, 1
  mov %at, 4
sums:
  ld.u32 %v, @y-4, %at
  add.u32 %v, %v, 3
  st.u32 @y, %at, %v
  add %at, %at, 4
  blt %at, 256, sums
  mov %row, 0
rows:
  mov %column, 0
columns:
  add %at, %row, %column
  ld.u8 %bin, @x, %at
  mul.i32 %bin, %bin, %at
  and %bin, %bin, 252
  bne %bin, 100, next
  mov %last, %at
next:
  st.u32 @y, %bin, %at
  add %column, %column, 1
  blt %column, 8, columns
  add %row, %row, 8
  blt %row, 128, rows
  st.u32 @y, 0, %last
