; A barrier does not clear a flag.
  set_flag mte2, v, 0 ; warning flag-misuse: still set at exit
  barrier all
