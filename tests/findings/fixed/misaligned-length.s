.chip mlu270
.buffer a nram 0 128
  vdup.f16 @a, 1, count=64
