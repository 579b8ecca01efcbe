test "a month has its days"
  let days = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
  fuzz year in 1970..2199, month in 1..12
    call days_in(year, month)
    assert result == days[month - 1] + (month == 2 && year % 4 == 0 && year != 2100)
  end
end
