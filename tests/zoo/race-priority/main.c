#include "../_shared/tick.h"

volatile uint16_t ticks, stamp;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    ticks++;
}

void slow_tick(void) __interrupt(3)
{
    stamp = ticks; /* found here */
}

void main(void)
{
#ifdef BUG
    PT0 = 1;
#endif
    START_TICKS();
    TR1 = ET1 = 1;
    for (;;) {
    }
}
