#include "../_shared/tick.h"

volatile uint16_t ticks;
volatile uint8_t shown;

void show(uint8_t value)
{
    volatile uint8_t digits[2];
    digits[0] = value >> 4;
    digits[1] = value & 15;
    PORT = digits[0];
    PORT = digits[1];
}

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    if (++ticks == 60000)
        show(0xee);
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifndef BUG
        DISABLE();
#endif
        show(shown++); /* found here */
#ifndef BUG
        ENABLE();
#endif
    }
}
