# What the machine does, in order, whatever its states are called.

proc did(actions)
  for action in actions
    expect "act(\"" + action + "\")"
  end
end

proc init()
  call washer_init()
  did({"power on", "lamp on"})
end

proc dispatch(signal)
  call hsm_dispatch(signal)
end

on reset
  stub act
  spy act
  init()
end

test "a guard that does not hold"
  dispatch(START)
  did({"beep"})
end

test "across, then two initial transitions"
  door_closed = true
  dispatch(START)
  did({"lamp off", "lock", "heater on", "dose", "valve open"})
end

test "to a sibling" noreset
  dispatch(FULL)
  did({"valve shut", "motor slow"})
end

test "to itself" noreset
  dispatch(REVERSE)
  did({"reverse", "motor off", "motor slow"})
end

test "an internal transition, and a signal that nobody takes" noreset
  dispatch(TICK)
  dispatch(DONE)
  assert minutes == 1 && calls(act) == 0
end

test "to an ancestor" noreset
  dispatch(RESTART)
  did({"motor off", "heater off", "heater on", "dose", "valve open"})
end

test "a guard that holds, across levels" noreset
  dispatch(FULL)
  did({"valve shut", "motor slow"})
  dispatch(TICK)
  dispatch(DONE)
  did({"motor off", "heater off", "motor fast"})
end

test "to a descendant, past an initial transition" noreset
  dispatch(TOP_UP)
  did({"brake", "heater on", "valve open"})
end

test "out of three levels" noreset
  dispatch(ABORT)
  did({"drain", "valve shut", "heater off", "unlock", "lamp on"})
end

test "a new wash counts its minutes from 0"
  door_closed = true
  minutes = 5
  dispatch(START)
  assert minutes == 0
end
