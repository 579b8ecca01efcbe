# The queue, and the loop that empties it.

test "events come out in order, also past the last slot"
  let event = {id = LEVEL}
  for n in 1..6
    call queue_post({id = SHOW, target = DISPLAY, data = n})
    call queue_post({id = RAISE, target = ALARM, data = -n})
    call queue_take(&event)
    assert result == 1 && event == {id = SHOW, target = DISPLAY, data = n}
    call queue_take(&event)
    assert result == 1 && event == {id = RAISE, target = ALARM, data = -n}
  end
  call queue_take(&event)
  assert result == 0
end

test "only the pump's events are delivered, and each once"
  stub pump_deliver
  spy pump_deliver
  call queue_post({id = LEVEL, target = PUMP, data = 150})
  call queue_post({id = SHOW, target = DISPLAY, data = 7})
  call queue_post({id = LEVEL, target = PUMP, data = 160})
  run for 5 ms
  expect "pump_deliver(&{id = LEVEL, target = PUMP, data = 150})"
  expect "pump_deliver(&{id = LEVEL, target = PUMP, data = 160})"
end
