; Nine tiles are too few to be complete in time; ten are enough.
.kinds cube=1
.buffer a l0a 0 4096 zeroed
.buffer b l0b 0 4096 zeroed
.buffer c l0c 0 16384
  mmad.f32.f16 @c, @a, @b, 0, size=(48, 16, 48)
  mmad.f32.f16 @c, @a, @b, 0, size=(48, 16, 48), accumulate=1 ; error race: barrier m
