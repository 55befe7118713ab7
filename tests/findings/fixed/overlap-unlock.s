.chip mlu270
.cores 2
.inout y f32 32
.buffer a nram 0 128
  lock
  copy.f32 @a, @y, count=32
  barrier all
  vadd.f32 @a, @a, @a, count=32
  barrier all
  copy.f32 @y, @a, count=32
  drain io
  unlock
