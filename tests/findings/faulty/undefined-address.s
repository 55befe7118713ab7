; Undefined bytes, copied once, decide an address.
.input x f16 16
.buffer index ub 0 32
.buffer a ub 32 64
  barrier v
  copy.i32 @a, @index, length=1
  barrier all
  ld.i32 r1, @a, 0
  add r1, r1, @x
  copy.f16 @a+32, r1, length=1 ; error uninitialized: decides an address; it began in 'index'
