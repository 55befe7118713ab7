.chip bm1684x
  parallel_begin
  parallel_end
  parallel_begin
  parallel_end
