.chip mlu270
.buffer t nram 0 16384 zeroed
  vsub.f32 @t, @t, @t+512, count=128, cycle=32
