; The instruction with the undefined operand waits in its pipe's queue.
.output y f32 8
.buffer t ub 0 32
  undef %value
  wait_flag mte2, v, 0
  vdup.f32 @t, %value, mask=8
  set_flag mte2, v, 0
  barrier all
  copy.f32 @y, @t, length=1 ; error uninitialized: a scalar that was never set
