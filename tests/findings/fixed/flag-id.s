.chip ascend910a
  set_flag mte2, v, 3
  wait_flag mte2, v, 3
