test "no frame unlocks the chip"
  fuzz frame in bytes(0..16)
    call parse(frame, sizeof frame)
    assert !unlocked
  end
end
