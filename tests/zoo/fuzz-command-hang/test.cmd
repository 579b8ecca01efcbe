test "every command ends"
  fuzz name in bytes(0..16), argument in uint8_t
    call command(name, argument) within 10 ms
  end
end
