; The poison sorts last, but on a card the unwritten scores may come first.
.output y u32 8
.buffer scores ub 0 128 type f32
.buffer indices ub 128 128 zeroed
.buffer sorted ub 256 256
  vdup.f32 @scores, 1, mask=30
  barrier v
  vsort32.f32 @sorted, @scores, @indices
  barrier all
  copy.u32 @y, @sorted, length=1 ; error uninitialized: nothing had written scores[30:32]
