; The other core cannot take the lock, so it never reaches the barrier.
.chip mlu270
.cores 2
  lock
  core_barrier all ; error deadlock: holds the lock
  unlock
