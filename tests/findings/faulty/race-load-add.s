; A load and the add that reads it, with no flag between.
.input x f16 128
.buffer a ub 0 256
  copy.f16 @a, @x, length=8
  vadd.f16 @a, @a, @a ; error race: set_flag mte2, v
