test "the count is read whole"
  EA = 1
  ET0 = 1
  ticks = 0x00ff
  sweep timer_isr
    call get_ticks()
    assert result in {0x00ff, 0x0100}
  end
end
