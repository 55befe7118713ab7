.chip mlu270
.inout y f32 32
.buffer a nram 0 128 zeroed
  lock
  copy.f32 @y, @a, count=32
  drain io
  ld.f32 %v, @y, 0
  barrier all
  unlock
