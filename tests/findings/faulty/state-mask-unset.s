.buffer a ub 0 256
  get_control %low, mask_low ; warning state-misuse: never set
  get_control %high, mask_high
  vdup.f16 @a, 1, bits=(%low, %high)
