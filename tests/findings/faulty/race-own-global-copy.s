; A DMA shifts data down in global memory.
.chip mlu270
.output y f32 1024 zeroed
  copy.f32 @y, @y+4, count=1000 ; error race: while it reads them
