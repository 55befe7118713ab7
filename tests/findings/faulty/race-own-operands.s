; A destination one block into its source.
.buffer a ub 0 512 zeroed
  vabs.f16 @a+32, @a ; error race: while it reads them
