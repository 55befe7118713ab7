.buffer a ub 0 512 zeroed
  vconv.f32.f16 @a, @a+256, repeat=2
