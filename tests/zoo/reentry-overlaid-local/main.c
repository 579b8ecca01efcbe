#include "../_shared/tick.h"

volatile uint8_t level, shown;

void show(void)
{
    volatile uint8_t copy = level;
    shown = copy;
}

#ifndef BUG
#pragma nooverlay
#endif
void sample(void)
{
    volatile uint8_t pins = P3;
    level = pins;
}

void tick(void) TICK_HANDLER
{
    sample();
}

void main(void)
{
    START_TICKS();
    for (;;) {
        show(); /* found here */
    }
}
