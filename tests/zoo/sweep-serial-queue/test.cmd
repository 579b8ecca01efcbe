test "the count follows the queue"
  IE = 0x90
  head = 2
  count = 2
  sweep serial_isr
    call take()
    assert count == head - tail
  end
end
