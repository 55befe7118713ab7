.chip mlu270
.output y f32 1024 zeroed
  copy.f32 @y, @y+2048, count=512
