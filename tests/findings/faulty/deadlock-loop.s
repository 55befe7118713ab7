; A loop waits at its head for a flag first set at its end.
.input x f16 128
.buffer a ub 0 256
  mov r1, 0
loop:
  wait_flag v, mte2, 0 ; error deadlock: mte2 awaits flag 0 from v
  copy.f16 @a, @x, length=8
  set_flag mte2, v, 0
  wait_flag mte2, v, 0
  vabs.f16 @a, @a
  set_flag v, mte2, 0
  add r1, r1, 1
  blt r1, 2, loop
