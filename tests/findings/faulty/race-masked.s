; Masked operands that share one lane.
.buffer a ub 0 512 zeroed
  vdup.f16 @a, 1, bits=(0x5555, 0)
  vabs.f16 @a+256, @a, bits=(0xaaba, 0) ; error race: bytes 8 to 10 of 'a'
