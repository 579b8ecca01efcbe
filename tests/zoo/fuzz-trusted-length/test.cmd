test "records stay in their buffer"
  fuzz data in bytes(0..32)
    call read_records(data, sizeof data)
  end
end
