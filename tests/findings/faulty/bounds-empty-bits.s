; The same for a reduction's source.
.buffer t ub 0 512 zeroed
  vcadd.f16 @t, @t-32, bits=(0, 0) ; error out-of-bounds: enables no lane
