; c = a b for one tile, on a cube core of the Ascend 910B.
.chip ascend910b
.kinds cube=1
.blocks 1
.input a f16 32x64
.input b f16 64x48
.output c f32 32x48
.buffer a1 l1 0 4096
.buffer b1 l1 4096 6144
.buffer a0 l0a 0 4096
.buffer b0 l0b 0 6144
.buffer sums l0c 0 6144

  nd2nz.f16 @a1, @a, size=(32, 64)
  nd2nz.f16 @b1, @b, size=(64, 48)
  set_flag mte2, mte1, 0
  wait_flag mte2, mte1, 0
  load3d.f16 @a0, @a1, image=(1, 32), channels=64, size=(32, 64)
  load3d.f16 @b0, @b1, image=(1, 64), channels=48, size=(64, 48)  ; into L0B it transposes
  set_flag mte1, m, 0
  wait_flag mte1, m, 0
  mmad.f32.f16 @sums, @a0, @b0, 0, size=(32, 64, 48)
  set_flag m, fix, 0
  wait_flag m, fix, 0
  fixpipe.f32.f32 @c, @sums, 0, size=(32, 48), layout=1
