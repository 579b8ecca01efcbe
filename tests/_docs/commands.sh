. "$ROOT/tests/_docs/firmware.sh"
cat >>main.c <<'END'
volatile unsigned ticks;
void timer0_isr(void) __interrupt(1) { ticks++; }
unsigned get_ticks(void) { return ticks; }
END
sdcc --debug -o firmware.ihx main.c
: >setup.cmd
