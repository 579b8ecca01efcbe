test "the output stays off until it is armed"
  fuzz text in bytes(1..30, ' '..'~')
    call command(text)
    assert !is_on
  end
end
