.input x f16 1048608
.buffer a ub 0 64
  copy.f16 @a, @x, bursts=2, length=1, gap=(0, 65535)
