; Only the older chips sum in float16.
.kinds cube=1
.buffer a l0a 0 4096 zeroed
.buffer b l0b 0 4096 zeroed
.buffer c l0c 0 16384
  mmad.f16.f16 @c, @a, @b, 0, size=(16, 16, 16) ; error unsupported: it has f16>f32, bf16>f32
