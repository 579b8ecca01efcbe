. "$ROOT/tests/_docs/firmware.sh"
