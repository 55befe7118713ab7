.kinds cube=1
.buffer a l0a 0 4096 zeroed
.buffer b l0b 0 4096 zeroed
.buffer c l0c 0 16384
.buffer staged l1 0 512 zeroed
  load2d.f16 @b, @staged
