test "commands leave the mode alone"
  run for 1 ms
  fuzz command in bytes(0..8)
    send command
    run for 1 ms
    assert mode == 0
  end
end
