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
        DISABLE();
        uint8_t before = pending; /* found here */
        ENABLE();
        PORT = before ^ 0x55;
        DISABLE();
#ifdef BUG
        pending = before - 1;
#else
        pending--;
#endif
        ENABLE();
    }
}
