; The rows of a copy land on each other.
.chip mlu270
.buffer t nram 0 16384 zeroed
  copy.f32 @t, @t+1024, count=16, bursts=4, pitch=(32, 64) ; error race: more than once
