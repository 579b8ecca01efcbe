#include "../_shared/tick.h"

#ifdef BUG
#define REENTRANT
#else
#define REENTRANT __reentrant
#endif

volatile uint8_t level, limited, shown;

uint8_t at_most(uint8_t value, uint8_t limit) REENTRANT
{
    return value < limit ? value : limit;
}

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    limited = at_most(level++, 100);
}

void main(void)
{
    START_TICKS();
    for (;;) {
        shown = at_most(level, 9); /* found here */
    }
}
