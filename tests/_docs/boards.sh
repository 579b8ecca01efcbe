mkdir examples build
cp -R "$ROOT/examples/clock" examples
for name in clock i2c lcd; do sdcc -c -o build/ examples/clock/src/$name.c; done
sdcc -o build/ build/clock.rel build/i2c.rel build/lcd.rel
mv build/clock.ihx clock.hex
rm -r build
