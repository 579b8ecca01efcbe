cp -R "$ROOT/examples" .
