.chip mlu270
.input x f16 64
.buffer a nram 0 128
  copy.f16 @a, @x, count=64
  drain io
  vabs.f16 @a, @a, count=64
