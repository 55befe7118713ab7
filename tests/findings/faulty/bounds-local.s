; The second repeat runs into the next buffer.
.buffer a ub 0 256
.buffer b ub 256 256
  vdup.f16 @a, 1, repeat=2 ; error out-of-bounds: 256 B past its end, into 'b'
