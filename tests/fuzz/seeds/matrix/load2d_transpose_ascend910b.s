.chip ascend910b
.kinds cube=1
.blocks 1
.buffer to l0b 0 3072
.buffer from l1 0 6144 zeroed
load2d_transpose.i32 @to, @from, repeat=3, step=(1, 2), jump=3, nibbles=0
