#include "../_shared/tick.h"

volatile uint16_t ticks;
volatile uint32_t minutes;
volatile uint8_t version;
uint32_t seen;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    if (++ticks == 60000) {
        ticks = 0;
        minutes++;
        version++;
    }
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifdef BUG
        seen = minutes; /* found here */
#else
        uint8_t before;
        do {
            before = version;
            seen = minutes;
        } while (before != version);
#endif
        PORT = seen;
    }
}
