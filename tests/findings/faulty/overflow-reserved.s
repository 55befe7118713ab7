; A tile that reaches into the part that the toolchain keeps.
.chip "tests/findings/reserved.toml"
.buffer tile ub 0 188448 ; error memory-overflow: 32 B past the 188416 B
  vdup.f16 @tile, 0
