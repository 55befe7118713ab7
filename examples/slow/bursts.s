; One column of a matrix, loaded in bursts of a single block.
.npusim 1
.name bursts
.chip ascend910b
.cores 1
.workspace matrix f16 2048x256 zeroed
.buffer column ub 0 65536

  copy.f16 @column, @matrix, bursts=2048, length=1, gap=(0, 15)
