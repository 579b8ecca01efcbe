#include "../_shared/tick.h"

volatile __bit is_open;
volatile uint8_t count, total;

void tick(void) TICK_HANDLER
{
    if (is_open) {
        count++;
        total++;
    }
}

uint8_t take(void)
{
    uint8_t taken;
    for (volatile uint8_t settle = 0; settle < 20; settle++)
        ;
    is_open = 1;
#ifdef BUG
    taken = count;
    count = 0;
#else
    DISABLE();
    taken = count;
    count = 0;
    ENABLE();
#endif
    is_open = 0;
    return taken;
}

void main(void) {}
