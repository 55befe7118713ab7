; One repeat more than the field holds.
.buffer a ub 0 65536
  vdup.f16 @a, 1, repeat=256 ; error operand-range: is 256, but the range is 0 to 255; hardware would wrap it to 0
