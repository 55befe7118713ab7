.kinds cube=1
.input x f16 16x32
.buffer staged l1 0 1024
  nd2nz.f16 @staged, @x, size=(16, 32), strip_stride=16
