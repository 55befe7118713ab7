.output y f16 16
.buffer a ub 0 64 zeroed
  copy.f16 @y, @a, length=1
  set_flag mte3, mte2, 0
  wait_flag mte3, mte2, 0
  copy.f16 @a+32, @y, length=1
