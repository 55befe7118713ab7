.chip mlu270
.cores 2
  lock
  unlock
  core_barrier all
