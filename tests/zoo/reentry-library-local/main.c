#include "../_shared/tick.h"

volatile uint32_t total = 100000, rest, phase;
volatile uint16_t period = 7, step = 300;
volatile uint8_t ticks;

void tick(void) TICK_HANDLER
{
    if (++ticks == 200)
        phase = total % step;
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifdef BUG
        rest = total % period; /* found here */
#else
        DISABLE();
        rest = total % period;
        ENABLE();
#endif
    }
}
