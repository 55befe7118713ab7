.chip bm1684x
.blocks 1
.buffer m lmem 0 262144 zeroed
mm2.f32.f16 @m, @m+65536, @m+131072, size=(65, 70, 30), transpose=1
