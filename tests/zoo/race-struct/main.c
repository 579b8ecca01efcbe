#include "../_shared/tick.h"

struct time {
    uint8_t seconds, minutes, hours;
} now, shown;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    if (++now.seconds == 60) {
        now.seconds = 0;
        now.minutes++;
    }
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifndef BUG
        DISABLE();
#endif
        shown = now; /* found here */
#ifndef BUG
        ENABLE();
#endif
    }
}
