.cores 2
.workspace w f16 16
.output y f16 16
.buffer a ub 0 32 zeroed
  special r1, block_id
  beq r1, 0, read
  copy.f16 @w, @a, length=1
read:
  core_barrier all
  bne r1, 0, end
  copy.f16 @a, @w, length=1
  barrier all
  copy.f16 @y, @a, length=1
end:
