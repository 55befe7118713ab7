; A load of what a store has yet to write.
.output y f16 16
.buffer a ub 0 64 zeroed
  copy.f16 @y, @a, length=1
  copy.f16 @a+32, @y, length=1 ; error race: of 'y'
