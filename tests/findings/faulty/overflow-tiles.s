; Three tiles of 125 KB in a 192 KB buffer.
.buffer a ub 0 128000
.buffer b ub 128000 128000 ; error memory-overflow: 187392 B past the 196608 B that kernels may use; live: 'a' 128000 B at 0, 'b' 128000 B at 128000, 'c'
.buffer c ub 256000 128000
  vdup.f16 @c, 0
