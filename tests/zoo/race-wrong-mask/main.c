#include "../_shared/tick.h"

volatile uint16_t ticks, seen;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    ticks++;
}

#ifdef BUG
#define ENABLED ET1
#else
#define ENABLED ET0
#endif

void main(void)
{
    START_TICKS();
    for (;;) {
        ENABLED = 0;
        seen = ticks; /* found here */
        ENABLED = 1;
    }
}
