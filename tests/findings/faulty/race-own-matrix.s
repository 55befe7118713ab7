; A whole matrix cannot be transposed in place.
.chip mlu270
.buffer t nram 0 16384 zeroed
  vtranspose2d.f32 @t, @t, rows=32, count=32 ; error race: while it reads them
