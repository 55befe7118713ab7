; An add whose two sources lie in the same bank groups.
.npusim 1
.name banks
.cores 1
.buffer a ub 0 32768 zeroed
.buffer b ub 65536 32768 zeroed
.buffer sum ub 131072 32768

  vadd.f16 @sum, @a, @b, repeat=128
