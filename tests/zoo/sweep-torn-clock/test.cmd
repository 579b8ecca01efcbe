test "time does not go back"
  call start()
  minutes = 4
  seconds = 59
  sweep tick_isr
    call uptime()
    assert result in 299..300
  end
end
