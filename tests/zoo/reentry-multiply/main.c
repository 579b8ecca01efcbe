#include "../_shared/tick.h"

volatile int gain = 3, level = 7, scaled, shown;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    scaled = level * gain;
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifndef BUG
        DISABLE();
#endif
        shown = level * gain; /* found here */
#ifndef BUG
        ENABLE();
#endif
    }
}
