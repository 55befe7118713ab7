.chip mlu270
.output total i32 1 zeroed
.buffer old nram 0 128
  atomic_adds.i32 @old, @total, 0, count=1
