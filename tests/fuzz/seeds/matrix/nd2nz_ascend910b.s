.chip ascend910b
.kinds cube=1
.blocks 1
.input x f32 4096
.buffer to l1 0 5888
nd2nz.f32 @to, @x, size=(20, 25), row_stride=(1, 28), strip_stride=23, matrices=2, matrix_stride=(736, 560)
