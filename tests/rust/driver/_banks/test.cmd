test "runs"
  wait seen == 1035 within 1 s
end

test "calls"
  call one(5, 1)
  assert result == 1046
  call near(4)
  assert result == 38 && table[0] == 20
  call two(-1, 2)
  assert result == 30 && seen == -1
end

# Both functions start at one address of the window.
test "stubs tell the banks apart"
  stub two do
    assert n == 5 && more == 1000
    return 7
  end
  call one(5, 1)
  assert result == 13
end

test "spies do too"
  spy one
  spy two
  call two(1, 2)
  assert calls(one) == 0 && calls(two) == 1
end

test "breakpoints"
  break two
  run
  backtrace
  break main.c:19
  run
  backtrace
  out
  out
  out
  backtrace
end

test "next steps over a call that is made in a bank"
  break two
  run
  delete
  spy near
  for n in 1..60
    if calls(near) == 0
      next
    end
  end
  assert calls(near) == 1 && seen == 0
end

test "a number that is written in a bank is seen whole"
  spy seen
  call two(-1, 2)
  expect "seen = -1"
end
