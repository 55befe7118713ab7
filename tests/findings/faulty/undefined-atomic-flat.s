; The same with an atomic add that returns the old values.
.chip mlu270
.output total i32 1
.buffer old nram 0 128
  atomic_adds.i32 @old, @total, 0, count=1 ; error uninitialized: nothing had written total[0:1]
