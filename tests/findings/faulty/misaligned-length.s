; A flat length of 100 B.
.chip mlu270
.buffer a nram 0 128
  vdup.f16 @a, 1, count=50 ; error misaligned: 100 B, but it must be a multiple of 128 B
