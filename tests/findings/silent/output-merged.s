; An output's unwritten bytes go through a select, two transposes and a register, and back.
.output y f16 256
.buffer t ub 0 512
.buffer bits ub 512 32
.buffer u ub 1024 512
  copy.f16 @t, @y, length=16
  vdup.i16 @bits, 0x5a5a, mask=16
  barrier all
  vsels.f16 @t, @bits, @t, 1, repeat=2
  barrier v
  vtranspose.f16 @u, @t
  barrier v
  vtranspose.f16 @t, @u
  barrier all
  ld.u64 %four, @t, 8
  st.u64 @t, 8, %four
  barrier all
  copy.f16 @y, @t, length=16
