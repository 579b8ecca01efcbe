test "no input breaks the parser"
  fuzz text in bytes(0..40)
    for c in text
      call parser_feed(c)
    end
    assert len <= 12
  end
end
