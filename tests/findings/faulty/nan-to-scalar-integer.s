.output y i32 1
.buffer t ub 0 32 zeroed
  ld.f32 %sum, @t, 0
  div.f32 %mean, %sum, %sum ; warning not-a-number: from 0 and 0; it saturates or is converted
  cvt.i32.f32 %whole, %mean
  add.i32 %whole, %whole, 1
  st.i32 @y, 0, %whole
