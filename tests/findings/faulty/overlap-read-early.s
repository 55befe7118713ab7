; The core that reads runs before the one that writes.
.cores 2
.workspace w f16 16
.output y f16 16
.buffer a ub 0 32 zeroed
  special r1, block_id
  beq r1, 0, read
  copy.f16 @w, @a, length=1 ; error core-overlap: 'w'
read:
  bne r1, 0, end
  copy.f16 @a, @w, length=1
  barrier all
  copy.f16 @y, @a, length=1 ; error uninitialized: 'w'
end:
