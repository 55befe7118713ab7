.chip ascend310
.cores 1
.blocks 1
.buffer c l0c 0 1536 zeroed
.buffer a l0a 0 3072 zeroed
.buffer b l0b 0 1024 zeroed
mmad.f16.f16 @c, @a, @b, 0, size=(42, 31, 3), right_type=f16, accumulate=1
