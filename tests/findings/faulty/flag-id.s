; An id past the chip's count.
.chip ascend910a
  set_flag mte2, v, 4 ; error flag-misuse: past the 4
  wait_flag mte2, v, 3
