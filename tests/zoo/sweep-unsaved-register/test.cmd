test "a sum is not disturbed"
  call start()
  sweep tick_isr
    call triple(1000)
    assert result == 3000
  end
end
