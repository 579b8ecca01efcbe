# How the processor walks the states, by name, whatever their actions are.

proc init()
  call washer_init()
  expect "hsm_enter(washer)"
  expect "hsm_initial(washer, standby)"
  expect "hsm_enter(standby)"
end

proc dispatch(signal)
  call hsm_dispatch(signal)
  expect "hsm_dispatch(*)"
end

on reset
  stub act
  spy hsm_dispatch hsm_transition hsm_exit hsm_enter hsm_initial
  init()
end

test "a guard that does not hold"
  call hsm_dispatch(START)
  expect "hsm_dispatch(START)"
  assert hsm_state == standby
end

test "across, then two initial transitions"
  door_closed = true
  dispatch(START)
  expect "hsm_transition(standby, running)"
  expect "hsm_exit(standby)"
  expect "hsm_enter(running)"
  expect "hsm_initial(running, washing)"
  expect "hsm_enter(washing)"
  expect "hsm_initial(washing, filling)"
  expect "hsm_enter(filling)"
  assert hsm_state == filling
end

test "an internal transition leaves no state" noreset
  dispatch(TICK)
  assert hsm_state == filling && calls(hsm_exit) == 0
end

test "to a descendant" noreset
  dispatch(TOP_UP)
  expect "hsm_transition(running, filling)"
  expect "hsm_exit(filling)"
  expect "hsm_exit(washing)"
  expect "hsm_enter(washing)"
  expect "hsm_enter(filling)"
  assert hsm_state == filling
end

test "to itself"
  hsm_state = tumbling
  dispatch(REVERSE)
  expect "hsm_transition(tumbling, tumbling)"
  expect "hsm_exit(tumbling)"
  expect "hsm_enter(tumbling)"
  assert hsm_state == tumbling
end

test "to an ancestor" noreset
  dispatch(RESTART)
  expect "hsm_transition(tumbling, running)"
  expect "hsm_exit(tumbling)"
  expect "hsm_exit(washing)"
  expect "hsm_initial(running, washing)"
  expect "hsm_enter(washing)"
  expect "hsm_initial(washing, filling)"
  expect "hsm_enter(filling)"
  assert hsm_state == filling
end

test "a guard that holds, across levels"
  hsm_state = tumbling
  minutes = 2
  dispatch(DONE)
  expect "hsm_transition(tumbling, spinning)"
  expect "hsm_exit(tumbling)"
  expect "hsm_exit(washing)"
  expect "hsm_enter(spinning)"
  assert hsm_state == spinning
end

test "a guard that does not hold passes the signal up"
  hsm_state = tumbling
  call tumbling(DONE)
  assert result == PASS && hsm_named == washing
end

test "out of the last state"
  hsm_state = spinning
  dispatch(DONE)
  expect "hsm_transition(spinning, standby)"
  expect "hsm_exit(spinning)"
  expect "hsm_exit(running)"
  expect "hsm_enter(standby)"
end

test "a second start forgets the state"
  hsm_state = spinning
  init()
end
