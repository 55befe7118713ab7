; A load past a tensor and its padding.
.input x f16 128
.buffer a ub 0 512
  copy.f16 @a, @x, length=10 ; error out-of-bounds: 64 B past its end
