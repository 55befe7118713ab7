; One core skips a barrier.
.cores 2
  special r1, block_id
  beq r1, 1, end
  core_barrier all ; error deadlock: core 1 ended without reaching it
end:
