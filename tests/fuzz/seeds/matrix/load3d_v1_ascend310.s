.chip ascend310
.cores 1
.blocks 1
.buffer to l0a 0 3072
.buffer image l1 0 5760 zeroed
load3d_v1.f16 @to, @image, window=(1, 1), step=(1, 1), dilation=(2, 2), border=(2, 1, 1, 0), image=(10, 9), corner=(6, 4), tap=(0, 0, 0), pad_value=3, repeat=3, downward=1, jump=2
