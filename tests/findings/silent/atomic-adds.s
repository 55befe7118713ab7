; Several cores add into one range.
.cores 8
.input x f32 8
.output y f32 8 zeroed
.buffer a ub 0 32
  copy.f32 @a, @x, length=1
  barrier all
  copy.f32 @y, @a, length=1, atomic=1
  copy.f32 @y, @a, length=1, atomic=1
