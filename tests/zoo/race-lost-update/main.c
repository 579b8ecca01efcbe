#include "../_shared/tick.h"

volatile uint8_t pending;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    pending++;
}

void main(void)
{
    START_TICKS();
    for (;;) {
        uint8_t taken = pending;
        PORT = taken;
#ifndef BUG
        DISABLE();
#endif
        pending -= taken; /* found here */
#ifndef BUG
        ENABLE();
#endif
    }
}
