; The sums of 128 rows of 32 values, by one instruction for each row.
.npusim 1
.name reductions
.cores 1
.buffer rows ub 0 32768 zeroed
.buffer sums ub 65536 4096

  mov r0, 0
next:
  mul r1, r0, 256
  add r1, r1, @rows
  mul r2, r0, 32
  add r2, r2, @sums
  vcadd.f16 r2, r1, mask=32, repeat=1
  add r0, r0, 1
  blt r0, 128, next
