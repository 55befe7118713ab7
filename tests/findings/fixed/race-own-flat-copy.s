.chip mlu270
.buffer t nram 0 16384 zeroed
  copy.f32 @t, @t, count=16, bursts=4, pitch=(64, 128)
