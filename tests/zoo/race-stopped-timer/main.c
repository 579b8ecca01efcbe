#include "../_shared/tick.h"

volatile uint16_t laps = 255, stamp;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    stamp = laps;
}

void main(void)
{
    START_TICKS();
#ifndef BUG
    TR0 = 0;
    TF0 = 0;
#endif
    laps++; /* found here */
    TR0 = 1;
    for (;;) {
    }
}
