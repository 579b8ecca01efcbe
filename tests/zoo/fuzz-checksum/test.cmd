test "requests write only registers"
  fuzz frame in bytes(0..12)
    call request(frame, sizeof frame)
    assert locked == 0
  end
end
