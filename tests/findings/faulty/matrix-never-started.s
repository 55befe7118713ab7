; The first product adds to whatever L0C holds.
.kinds cube=1
.output y f32 16x16
.buffer a l0a 0 4096 zeroed
.buffer b l0b 0 4096 zeroed
.buffer c l0c 0 16384
  mmad.f32.f16 @c, @a, @b, 0, size=(16, 16, 16), accumulate=1, unit_flag=3
  fixpipe.f32.f32 @y, @c, 0, size=(16, 16), layout=1, unit_flag=3 ; error uninitialized: 'c'
