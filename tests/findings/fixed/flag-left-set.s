  set_flag mte2, v, 0
  wait_flag mte2, v, 0
