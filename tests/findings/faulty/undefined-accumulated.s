; The poison absorbs a small addend, so the sum has the poison's bytes.
.output total f32 8
.buffer t ub 0 32
  copy.f32 @t, @total, length=1
  barrier all
  vadds.f32 @t, @t, 0.5, mask=4
  barrier all
  copy.f32 @total, @t, length=1 ; error uninitialized: clear 'total' first
