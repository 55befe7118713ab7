.buffer a ub 0 1024 zeroed
  vadds.f32 @a+512, @a, 1, mask=8, repeat=2, blk=(0, 1), rep=(0, 8)
