.chip mlu270
.cores 2
.inout y f32 32
.buffer a nram 0 128
  lock
  copy.f32 @a, @y, count=32 ; error core-overlap: in flight when the lock is released
  barrier all
  vadd.f32 @a, @a, @a, count=32
  barrier all
  copy.f32 @y, @a, count=32 ; error core-overlap: in flight when the lock is released
  unlock
