; A DMA gap of 65,536 blocks.
.input x f16 1048608
.buffer a ub 0 64
  copy.f16 @a, @x, bursts=2, length=1, gap=(0, 65536) ; error operand-range: is 65536, but the range is 0 to 65535
