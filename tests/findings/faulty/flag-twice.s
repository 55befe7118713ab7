; Set, set, wait, wait on one id.
  set_flag mte2, v, 0
  set_flag mte2, v, 0 ; error flag-misuse: set_flag at test.s:2
  wait_flag mte2, v, 0
  wait_flag mte2, v, 0
