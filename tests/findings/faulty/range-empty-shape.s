; A tensor-form vector instruction with no elements.
.chip bm1684x
.buffer a lmem 0 64 zeroed
  vabs.f32 @a, @a, shape=(1, 1, 1, 0) ; error operand-range: 1x1x1x0
