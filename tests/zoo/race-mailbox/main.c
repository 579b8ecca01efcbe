#include "../_shared/tick.h"

volatile uint32_t sample, count;
volatile uint8_t is_full;
uint32_t seen;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    count += 0x10101;
    if (!is_full) {
        sample = count;
        is_full = 1;
    }
}

void main(void)
{
    START_TICKS();
    for (;;) {
        while (!is_full) {
        }
#ifdef BUG
        is_full = 0;
        seen = sample; /* found here */
#else
        seen = sample;
        is_full = 0;
#endif
    }
}
