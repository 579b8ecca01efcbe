#include "../_shared/tick.h"

volatile uint8_t level, filtered, shown;

uint8_t larger(uint8_t a, uint8_t b)
{
    return a > b ? a : b;
}

#ifndef BUG
#pragma nooverlay
#endif
uint8_t mean(uint8_t a, uint8_t b)
{
    return (a >> 1) + (b >> 1);
}

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    filtered = mean(filtered, level++);
}

void main(void)
{
    START_TICKS();
    for (;;) {
        shown = larger(filtered, 9); /* found here */
    }
}
