#include "../_shared/tick.h"

volatile __bit running, blink, pressed;
volatile uint8_t hour, held, phase;

/* It changes the bits beside the guard, on many ways. */
void tick(void) TICK_HANDLER
{
    if (running)
        hour++;
    if (++phase == 5)
        blink = !blink;
    if (!P3_4 && held < 40 && ++held == 2)
        pressed = 1;
    if (!P3_5)
        PORT = phase;
}

void main(void)
{
#ifdef BUG
    running = 1;
#endif
    START_TICKS();
    for (;;)
        hour = (hour + 1) & 15; /* found here */
}
