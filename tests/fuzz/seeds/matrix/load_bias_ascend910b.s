.chip ascend910b
.kinds cube=1
.blocks 1
.buffer to bt 0 256
.buffer from l1 0 192 zeroed
load_bias.f32.f16 @to, @from, bursts=2, length=2, gap=(0, 1)
