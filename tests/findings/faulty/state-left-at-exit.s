  set_mask 15, 0 ; warning state-misuse: would survive into the next kernel
  set_control counter, 1 ; warning state-misuse: would survive into the next kernel
  set_control atomic, 1 ; warning state-misuse: would survive into the next kernel
