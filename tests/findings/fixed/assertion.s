  mov r1, 4
  beq r1, 4, end
  trap assertion, "n is %d", r1
end:
