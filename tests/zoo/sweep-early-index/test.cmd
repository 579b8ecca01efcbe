test "only what was put is sent"
  call start()
  sweep timer_isr
    call put(0x5a)
    assert tail == 0 || sent == 0x5a
  end
end
