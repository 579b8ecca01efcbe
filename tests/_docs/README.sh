cp -R "$ROOT/tests/_docs/project/." .
blessim init
