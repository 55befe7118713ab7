.chip ascend910b
.kinds cube=1
.blocks 1
.buffer c l0c 0 3072 zeroed
.buffer a l0a 0 3072 zeroed
.buffer b l0b 0 1024 zeroed
.buffer bias bt 0 12 zeroed
mmad.f32.f16 @c, @a, @b, @bias, size=(42, 31, 3), right_type=f16, accumulate=0
