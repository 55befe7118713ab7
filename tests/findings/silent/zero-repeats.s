; An instruction of no repeats, whatever its addresses.
.buffer a ub 0 32
  vadd.f16 @a+7, 12345, @a+1000000, repeat=0
  copy.f16 @a+7, 0, bursts=0
  copy.f16 @a+7, 0, length=0
