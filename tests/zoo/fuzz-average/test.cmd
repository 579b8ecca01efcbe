test "an average lies between"
  fuzz a in int16_t, b in int16_t
    call average(a, b)
    assert result == (a + b) / 2
  end
end
