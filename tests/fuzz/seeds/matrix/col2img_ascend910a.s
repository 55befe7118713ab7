.chip ascend910a
.cores 1
.blocks 1
.buffer to ub 0 2880 zeroed
.buffer from ub 3072 2560 zeroed
col2img.f16 @to, @from, window=(2, 1), step=(1, 1), dilation=(1, 1), border=(0, 2, 1, 2), image=(10, 9), corner=(5, 5), tap=(0, 1, 0), repeat=5
