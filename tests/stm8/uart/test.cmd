test "bytes from the serial line come back, also on the pin"
  send "abc"
  wait serial "ABC" within 5 ms
  run for 1 ms
  assert terminal.text == "ABC"
end

test "a wait ends with its text, before the next byte has left"
  send "abc"
  wait serial "A" within 1 s
  run for 500 us
  assert terminal.text == "A"
end

test "bytes from a part on the pin come back"
  run for 1 ms
  terminal.send = "XYZ"
  run for 6 ms
  assert terminal.text == "xyz"
end

test "TXE returns at once, and TC after the frame"
  run for 2 ms
  UART1_TC = 0
  call put('.')
  assert UART1_TXE && !UART1_TC
  run for 1000 us
  assert !UART1_TC
  run for 50 us
  assert UART1_TC
end

test "a byte on top of another is lost"
  run for 1 ms
  stub UART1_SR returns 0xc0
  terminal.send = "12"
  run for 4 ms
  stub off
  assert UART1_DR == '1' && UART1_OR && UART1_IDLE
end
