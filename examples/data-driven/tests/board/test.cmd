# The drivers that the charger's tests stub.

test "volts and amps are scaled"
  adc = 700
  call read_millivolts()
  assert result == 3500
  call set_current(500)
  assert dac == 250
end

test "the lowest temperature means that there is no sensor"
  let celsius = 0
  for reading in {-128, -127, 20}
    sensor = reading
    call read_temperature(&celsius)
    assert result == (reading != -128) && celsius == reading
  end
end
