test "a product is right"
  IE = 0x82
  sweep timer_isr
    call area(120, 300)
    assert result == 36000
  end
end
