mkdir -p src tests/clamp
cat >src/util.c <<'END'
int clamp(int v, int lo, int hi)
{
    if (v < lo)
        return lo;
    if (v > hi)
        return hi;
    return v;
}

char is_low(int v, int lo)
{
    return v < lo;
}
END
printf '%s\n' 'mcu = "s51"' 'sources = ["src/*.c"]' >blessim.toml
cat >tests/clamp/test.cmd <<'END'
test "clamps"
  call clamp(-4, 2, 9); assert result == 2
  call clamp(5, 2, 9); assert result == 5
  call clamp(12, 2, 9); assert result == 9
end
test "is low"
  call is_low(1, 2); assert result == 1
end
END
