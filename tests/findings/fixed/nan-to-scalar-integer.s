.output y i32 1
.buffer t ub 0 32 zeroed
  ld.f32 %sum, @t, 0
  div.f32 %mean, %sum, %sum
  cvt.i32.f32 %whole, %mean
  seteq.f32 %valid, %mean, %mean
  select.i32 %whole, %valid, %whole, 0
  st.i32 @y, 0, %whole
