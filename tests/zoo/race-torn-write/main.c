#include "../_shared/tick.h"

volatile uint16_t period, left;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    left = period;
}

void main(void)
{
    START_TICKS();
#ifndef BUG
    ET0 = 0;
#endif
    period = 1000; /* found here */
    ET0 = 1;
    for (;;) {
    }
}
