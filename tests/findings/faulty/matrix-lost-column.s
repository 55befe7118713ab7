; The last column of the sums comes from a row that was never loaded.
.kinds cube=1
.input x f16 20x40
.input w f16 20x40
.output y f32 20x20
.buffer x1 l1 0 4096
.buffer w1 l1 4096 4096
.buffer a l0a 0 4096
.buffer b l0b 0 4096
.buffer c l0c 0 4096
  nd2nz.f16 @x1, @x, size=(20, 40), strip_stride=32
  nd2nz.f16 @w1, @w, size=(19, 40), strip_stride=32
  set_flag mte2, mte1, 0
  wait_flag mte2, mte1, 0
  load3d.f16 @a, @x1, image=(1, 32), channels=48, size=(32, 48)
  load2d.f16 @b, @w1, repeat=6
  set_flag mte1, m, 0
  wait_flag mte1, m, 0
  mmad.f32.f16 @c, @a, @b, 0, size=(32, 48, 32), unit_flag=3
  fixpipe.f32.f32 @y, @c, 0, size=(20, 20), layout=1, unit_flag=3 ; error uninitialized: elements 19, 39, 59, 79, and 16 more ranges (80 B)
