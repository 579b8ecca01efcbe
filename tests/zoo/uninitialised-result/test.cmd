test "adds up"
  call total({1, 2, 3}, 3)
  assert result == 6
end
