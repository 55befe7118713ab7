.chip ascend910b
.kinds cube=1
.blocks 1
.inout y f32 4096
.buffer c l0c 0 18432 zeroed
.buffer scales fb 0 2048 zeroed
fixpipe.f32.f32 @y, @c, 0, size=(25, 36), layout=1, row_stride=39, matrices=3, matrix_stride=(975, 6), relu=0, atomic=0
