; Nine blocks of equal work on eight cores.
.npusim 1
.name imbalance
.chip ascend910b
.blocks 9
.cores 8
.buffer tile ub 0 65280 zeroed

  vexp.f16 @tile, @tile, repeat=255
