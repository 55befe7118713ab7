; Prints a scalar and a slice of a buffer while it runs.
.npusim 1
.name debug
.cores 1
.buffer tile ub 0 256 type f16

  vdup.f16 @tile, 1.5
  barrier v
  vmuls.f16 @tile, @tile, 3
  barrier all
  special r0, block_id
  print "block %d\n", r0
  dump.f16 "tile", @tile, 4
