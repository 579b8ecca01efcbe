test "one request erases"
  fuzz request in uint16_t, key in uint32_t
    call control(request, key)
    assert !erased || request == 0x4108
  end
end
