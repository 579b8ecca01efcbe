#include "../_shared/tick.h"

void drive(__bit is_on)
{
    P1_0 = is_on;
}

void tick(void) TICK_HANDLER
{
    drive(0);
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifdef BUG
        drive(1); /* found here */
#else
        DISABLE();
        drive(1);
        ENABLE();
#endif
    }
}
