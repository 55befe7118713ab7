; An undefined scalar operand spoils the results.
.output y f16 16
.buffer a ub 0 32 zeroed
.buffer b ub 32 32
  ld.f16 r1, @b, 0
  vadds.f16 @a, @a, r1, mask=4
  barrier all
  copy.f16 @y, @a, length=1 ; error uninitialized: began in 'b' reaches output 'y': elements 0 to 3
