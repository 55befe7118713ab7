; A library call may leave the mask that it was given.
  set_mask 3, 0
  pass_mask 15, 0
