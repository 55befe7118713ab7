; A float16 operand that starts at element 8.
.buffer a ub 0 512
  vdup.f16 @a+16, 1 ; error misaligned: must be a multiple of 32 B
