; The vector unit cannot reach global memory.
.workspace w f16 128
.buffer a ub 0 256
  vdup.f16 @w, 1 ; error unsupported: works only in ub
