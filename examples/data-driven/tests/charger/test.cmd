exec "../_common/dictionary.cmd"

# Stubs that supply an output and record an input.
proc board(temperature)
  stub read_temperature times 1 do
    *celsius = temperature
    return true
  end
  stub set_current times 1 do
    current = milliamps
  end
end

on setup
  let current = -1
  battery = small_cell
end

test "the data pool"
  for row in "pool.csv"
    battery = row.battery
    board(row.celsius)
    stub read_millivolts returns row.mv times 4
    call charger_step()
    assert result in row.phase
    assert current in row.current
  end
end

test "every mild temperature and some voltages"
  for celsius in mild
    for mv in {2500, 4198..4199}
      board(celsius)
      stub read_millivolts returns mv
      call charger_step()
      assert result in charging && current in 50..500
    end
  end
end

test "a spike is averaged away"
  board(room)
  stub read_millivolts returns 4400, 4100 times 4
  call charger_step()
  assert result == FAST
end

test "heat is logged by a function that does not exist yet"
  board(HOT_C)
  stub log_fault times 1
  stub read_millivolts times 0
  spy log_fault
  call charger_step()
  expect "log_fault(\"temperature\", 45)"
  assert result == TOO_HOT && current == 0 && faults == 1
end

test "the mean is rounded down"
  board(room)
  stub read_millivolts returns 4200, 4200, 4200, 4199 times 4
  call charger_step()
  assert result == FAST
end

test "a sensor that does not answer stops the charge"
  stub read_temperature returns false
  stub set_current
  stub log_fault
  spy log_fault set_current
  call charger_step()
  expect "log_fault(\"temperature\", 0)"
  expect "set_current(0)"
  assert result == TOO_HOT
end
