; The word holds the bits of a float32, not a number.
.kinds cube=1
.output y f16 16x16
.buffer c l0c 0 1024 zeroed
  fixpipe.f16.i32 @y, @c, 0, size=(16, 16), layout=1, scale=0x2000 ; error operand-range: subnormal
