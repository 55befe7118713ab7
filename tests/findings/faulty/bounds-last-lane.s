; A copy that steps from lane to lane, and past the last.
.chip bm1684x
.buffer a lmem 0 64 zeroed
.buffer b lmem 64 64
  mov %at, 0
again:
  add %to, @b, %at
  vcopy_lanes.f32 %to, @a, shape=(1, 1, 1, 16) ; error out-of-bounds: outside the last lane
  add %at, %at, 262144
  blt %at, 17039360, again
