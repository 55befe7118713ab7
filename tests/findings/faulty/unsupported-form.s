; Ascend has no flat form.
.buffer a ub 0 256
  vdup.f16 @a, 1, count=128 ; error unsupported: lacks the flat form
