; Doubles x, but forgets to wait for its load.
.cores 1
.input x f16 128
.buffer tile ub 0 256

  copy.f16 @tile, @x, length=8
  vadd.f16 @tile, @tile, @tile
