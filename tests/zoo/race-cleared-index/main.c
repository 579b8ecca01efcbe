#include "../_shared/tick.h"

#ifdef BUG
#define MASK 511
#else
#define MASK 31
#endif

volatile uint16_t head;

void tick(void) TICK_HANDLER
{
    head = (head + 1) & MASK;
}

void main(void)
{
    head = MASK - 7;
    START_TICKS();
    for (;;)
        head = 0; /* found here */
}
