.chip mlu270
.blocks 1
.buffer n nram 0 65536 zeroed
.buffer filters wram 0 16384 zeroed
deal_filters.i8 @n+49152, @n+32768, filters=64, count=64
conv.f32.i8 @n, @n+16384, @filters, 0, image=(4, 5), count=64, filters=64, window=(2, 2)
