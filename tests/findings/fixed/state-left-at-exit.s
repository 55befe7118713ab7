  set_mask 15, 0
  set_control counter, 1
  set_control atomic, 1
  set_mask -1, -1
  set_control counter, 0
  set_control atomic, 0
