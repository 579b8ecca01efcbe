#include "../_shared/tick.h"

volatile uint16_t ticks;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    ticks++;
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifndef BUG
        DISABLE();
#endif
        if (ticks == 0x12fe) /* found here */
            PORT = 0;
        ENABLE();
    }
}
