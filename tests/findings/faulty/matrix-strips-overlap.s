; Each strip has 16 rows.
.kinds cube=1
.input x f16 16x32
.buffer staged l1 0 1024
  nd2nz.f16 @staged, @x, size=(16, 32), strip_stride=8 ; error race: to only 768 different bytes
