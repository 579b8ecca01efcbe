#include "../_shared/tick.h"

volatile uint16_t ticks;
uint16_t seen;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    if (!++ticks)
        PORT = 0;
}

uint16_t now(void)
{
    uint16_t copy;
#ifdef BUG
    copy = ticks; /* found here */
#else
    do
        copy = ticks;
    while (copy != ticks);
#endif
    return copy;
}

void main(void)
{
    START_TICKS();
    for (;;) {
        seen = now();
    }
}
