test "the duty follows the percentage"
  fuzz percent in 0.0..100.0
    call duty_of(percent)
    assert result == percent * 2.55 within 2
  end
end
