test "no event is lost"
  IE = 0x82
  events = KEY
  sweep timer_isr
    call acknowledge(KEY)
    assert events == TICK
  end
end
