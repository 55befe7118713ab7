; The first repeat's results reach the second one's source.
.buffer a ub 0 512 zeroed
  vconv.f32.f16 @a, @a, repeat=2 ; error race: bytes 128 to 256 of 'a'
