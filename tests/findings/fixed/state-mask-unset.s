.buffer a ub 0 256
  set_mask -1, -1
  get_control %low, mask_low
  get_control %high, mask_high
  vdup.f16 @a, 1, bits=(%low, %high)
