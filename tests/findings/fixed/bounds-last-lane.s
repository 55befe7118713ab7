; A copy that steps from lane to lane, up to the last.
.chip bm1684x
.buffer a lmem 0 64 zeroed
.buffer b lmem 64 64
  mov %at, 0
again:
  add %to, @b, %at
  vcopy_lanes.f32 %to, @a, shape=(1, 1, 1, 16)
  add %at, %at, 262144
  blt %at, 16777216, again
