test "any text can be counted"
  fuzz text in bytes(0..32, ' '..'~')
    call count_items(text)
  end
end
