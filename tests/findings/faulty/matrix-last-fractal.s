; The 17th row takes a whole fractal.
.kinds cube=1
.buffer a l0a 0 544 zeroed
.buffer b l0b 0 512 zeroed
.buffer c l0c 0 2048
  mmad.f32.f16 @c, @a, @b, 0, size=(17, 16, 16) ; error out-of-bounds: 'a'
