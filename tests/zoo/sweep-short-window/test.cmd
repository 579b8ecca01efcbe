test "no count is lost"
  EA = 1
  ET0 = 1
  sweep tick
    call take()
    assert result + count == total
  end
end
