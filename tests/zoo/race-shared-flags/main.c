#include "../_shared/tick.h"

volatile uint8_t events;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    events |= 1;
}

void main(void)
{
    START_TICKS();
    for (;;) {
        events |= 2;
#ifdef BUG
        uint8_t copy = events; /* found here */
        PORT = copy;
        events = copy & ~2;
#else
        PORT = events;
        events &= ~2;
#endif
        events &= ~1;
    }
}
