.chip ascend310
.cores 1
.blocks 1
.buffer to ub 0 3072
.buffer c l0c 0 6144 zeroed
fixpipe.f16.f32 @to, @c, 0, size=(32, 48)
