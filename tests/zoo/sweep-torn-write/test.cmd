test "a limit is old or new"
  call start()
  sweep timer_isr
    call set_limit(0x00010000)
    assert seen in {0x0000ffff, 0x00010000}
  end
end
