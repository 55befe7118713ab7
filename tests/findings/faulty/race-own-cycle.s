; The row that is subtracted from each is the first to be overwritten.
.chip mlu270
.buffer t nram 0 16384 zeroed
  vsub.f32 @t, @t, @t, count=128, cycle=32 ; error race: while it reads them
