.chip mlu270
.buffer t nram 0 16384 zeroed
  vtranspose2d.f32 @t+4096, @t, rows=32, count=32
