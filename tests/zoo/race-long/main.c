#include "../_shared/tick.h"

volatile uint32_t ticks, seen;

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
        seen = ticks; /* found here */
#ifndef BUG
        ENABLE();
#endif
    }
}
