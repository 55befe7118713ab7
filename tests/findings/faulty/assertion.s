; The kernel's own check fails.
  mov r1, 3
  beq r1, 4, end
  trap assertion, "n is %d", r1 ; error assertion: n is 3
end:
