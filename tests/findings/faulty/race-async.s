; An asynchronous copy that nothing waits for.
.chip mlu270
.input x f16 64
.buffer a nram 0 128
  copy.f16 @a, @x, count=64
  vabs.f16 @a, @a, count=64 ; error race: drain io
