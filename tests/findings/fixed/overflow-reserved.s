.chip "tests/findings/reserved.toml"
.buffer tile ub 0 188416
  vdup.f16 @tile, 0
