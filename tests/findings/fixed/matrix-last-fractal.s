.kinds cube=1
.buffer a l0a 0 1024 zeroed
.buffer b l0b 0 512 zeroed
.buffer c l0c 0 2048
  mmad.f32.f16 @c, @a, @b, 0, size=(17, 16, 16)
