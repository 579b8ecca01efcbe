# Each level at which the pump decides, from just that level.

on setup
  stub queue_post
  spy queue_post
  pump = {state = PUMPING, low = 200, high = 800, level = 500}
end

test "the low level itself does not start the pump"
  pump.state = RESTING
  call pump_deliver({id = LEVEL, data = 200})
  assert pump.state == RESTING
  expect "queue_post(&{id = SHOW, target = DISPLAY, data = 200})"
end

test "the high level itself stops it"
  call pump_deliver({id = LEVEL, data = 800})
  assert pump.state == RESTING
  expect "queue_post(&{id = CLOSE, target = VALVE, data = 0})"
end

test "a level that stays is a stall"
  call pump_deliver({id = LEVEL, data = 500})
  assert pump.stalls == 1
end
