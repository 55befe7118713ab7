.cores 2
  special r1, block_id
  core_barrier all
end:
