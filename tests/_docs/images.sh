cp -R "$ROOT/tests/_docs/project/." .
blessim init
blessim test
sed -i /^build/d blessim.toml
