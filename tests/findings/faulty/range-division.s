; An integer division by zero.
  mov r1, 0
  div r2, 8, r1 ; error operand-range: division by zero
