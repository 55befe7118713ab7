.kinds cube=1
.buffer staged l1 0 64 zeroed
.buffer a l0a 0 1024
.buffer b l0b 0 1024 zeroed
.buffer c l0c 0 1024
  load3d.f16 @a, @staged, image=(1, 1), channels=32, size=(1, 32)
  set_flag mte1, m, 0
  wait_flag mte1, m, 0
  mmad.f32.f16 @c, @a, @b, 0, size=(2, 32, 16)
