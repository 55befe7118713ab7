.chip bm1684x
.blocks 1
.buffer m lmem 0 262144 zeroed
mm.f32.f32 @m, @m+65536, @m+131072, @m+196608, size=(3, 20, 100), widths=(16, 20), accumulate=1
