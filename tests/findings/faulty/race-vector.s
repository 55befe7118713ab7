; Two dependent vector instructions with no barrier.
.buffer a ub 0 512
  vdup.f16 @a, 1
  vabs.f16 @a+256, @a ; error race: barrier v
