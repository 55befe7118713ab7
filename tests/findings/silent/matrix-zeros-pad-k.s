; The right factor's last 12 rows are undefined, but integers times the left one's zeros are 0.
.kinds cube=1
.input x i8 16x20
.input w i8 20x32
.output y i32 16x32
.buffer x1 l1 0 512
.buffer w1 l1 512 1024
.buffer a l0a 0 512
.buffer b l0b 0 1024
.buffer c l0c 0 2048
  nd2nz.i8 @x1, @x, size=(16, 20)
  nd2nz.i8 @w1, @w, size=(20, 32)
  set_flag mte2, mte1, 0
  wait_flag mte2, mte1, 0
  load2d.i8 @a, @x1
  load2d_transpose.i8 @b, @w1
  set_flag mte1, m, 0
  wait_flag mte1, m, 0
  mmad.i32.i8 @c, @a, @b, 0, size=(16, 32, 32), unit_flag=3
  fixpipe.i32.i32 @y, @c, 0, size=(16, 32), layout=1, unit_flag=3
