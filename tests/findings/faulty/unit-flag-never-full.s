; The last product must hand its tiles over.
.kinds cube=1
.workspace y f32 32x32
.buffer a l0a 0 4096 zeroed
.buffer b l0b 0 4096 zeroed
.buffer c l0c 0 16384
  mmad.f32.f16 @c, @a, @b, 0, size=(32, 16, 32), unit_flag=2
  fixpipe.f32.f32 @y, @c, 0, size=(32, 32), layout=1, unit_flag=3 ; error deadlock: tiles that are full
