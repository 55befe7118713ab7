.chip ascend910b
.kinds cube=1
.blocks 1
.buffer to l0a 0 5120
.buffer from l1 0 5120 zeroed
load2d.f16 @to, @from, repeat=3, step=(2, 2), transpose=0
