test "bits are arguments, results and variables"
  call choose(1, 5, 0)
  assert result == 1
  call choose(1, 5, 1)
  assert result == 0
  spy armed LED LATCH
  call arm()
  expect "armed = 1"
  expect "LED = 0"
  expect "LATCH = 7"
  assert writes only armed, P1, LATCH
  assert reads nothing
  assert P1 == 0xfe && !busy
end

test "a bit's neighbour is another variable" fails "arm wrote armed"
  call arm()
  assert writes only busy, P1.1, xram[0x8000]
end

test "a stray address" fails "wrote iram[0xf0]"
  call stray()
  assert writes nothing
end

test "every kind of pointer"
  near_bytes = {1, 2}
  far_bytes[1] = 8
  call total(&near_bytes[0], &near_bytes[1], {4}, &far_bytes[1], {16})
  assert result == 31
  call total({1}, {2}, {3}, {4}, {5})
  assert result == 15
end

test "variable arguments"
  call add(2, 300, -1, 70000)
  assert result == 70299
  call add(0, 5L)
  assert result == 5
end

test "stubs answer reads of pins, ports and mapped registers"
  stub P3_2 returns 1, 1, 0 times 3
  stub P2 returns 0x20
  stub LATCH returns 3
  call wait_for_key()
  assert result == 0x23
  assert reads only P3_2, P3_4, P2, LATCH
end

test "a booked pin ends a wait in the firmware"
  spy P3_2
  LATCH = 0
  after 1 ms P3_2 = 0
  call wait_for_key()
  expect "P3_2 = 0"
  assert clocks in 11059..11300
end

test "interrupts run, and count in nothing"
  call burn()
  let alone = {clocks, stack}
  TMOD = 2; ET0 = 1; EA = 1; TR0 = 1
  call burn()
  assert ticks > 2 && {clocks, stack} == alone
  assert writes nothing
  assert reads nothing
end

test "a sleeping CPU can be borrowed"
  busy = 1
  wait PCON & 1 within 5 ms
  call choose(0, 1, 1)
  assert result == 1 && PCON & 1
end

test "talks over the serial line"
  send "ok"
  wait serial "OK" within 10 ms
  send "a"
  wait serial "A" within 10 ms
end

test "serial text is taken once" fails "what came was \"K\""
  send "ok"
  wait serial ">O" within 10 ms
  wait serial "O" within 10 ms
end

test "a wait ends before the next byte has left" fails "nothing came"
  send "ok"
  wait serial ">O" within 1 s
  wait serial "K" within 1 us
end

# A pointer that cannot reach.
call total((uint8_t __xdata *)0x100, 0, 0, 0, 0)
