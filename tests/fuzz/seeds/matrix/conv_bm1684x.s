.chip bm1684x
.blocks 1
.buffer m lmem 0 262144 zeroed
conv.i32.i8 @m, @m+65536, @m+131072, 0, shape=(2, 70, 5, 5), filters=65, window=(3, 2), border=(1, 1, 0, 1)
