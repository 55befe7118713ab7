; Undefined bytes decide a branch.
.buffer a ub 0 32
  ld.i32 r1, @a, 0
  add r2, r1, 1
  beq r2, 0, end ; error uninitialized: decides a branch; it began in 'a'
end:
