.chip ascend910b
.kinds cube=1
.blocks 1
.buffer to l0b 0 4096
.buffer image l1 0 1536 zeroed
load3d.f32 @to, @image, window=(2, 3), step=(1, 2), dilation=(1, 1), border=(1, 2, 2, 2), image=(8, 6), pad_value=3, channels=8, origin=(21, 24), size=(19, 24), transpose=0
