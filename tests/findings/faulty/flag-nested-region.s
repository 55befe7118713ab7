; A parallel region inside another.
.chip bm1684x
  parallel_begin
  parallel_begin ; error flag-misuse: inside the one opened by
  parallel_end
