; Eight blocks land on one.
.buffer a ub 0 1024 zeroed
  vadds.f32 @a+512, @a, 1, blk=(0, 1) ; error race: more than once in a repeat
