#include "../_shared/tick.h"

volatile uint8_t history;

void tick(void) TICK_HANDLER
{
    history |= 1;
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifdef BUG
        history <<= 1; /* found here */
#else
        DISABLE();
        history <<= 1;
        ENABLE();
#endif
    }
}
