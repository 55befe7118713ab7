  set_flag mte2, v, 0
  set_flag mte2, v, 1
  wait_flag mte2, v, 0
  wait_flag mte2, v, 1
