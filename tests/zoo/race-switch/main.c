#include "../_shared/tick.h"

volatile uint8_t phase;
volatile uint16_t rounds, seen;

void tick(void) TICK_HANDLER
{
    switch (P3 & 7) {
    case 0:
        phase = 1;
        break;
    case 1:
        phase = 5;
        break;
    case 2:
        phase = 7;
        break;
    case 3:
        phase = 3;
        break;
    case 4:
        phase = 9;
        break;
    case 5:
        rounds += 0x0101;
        break;
    case 6:
        phase = 11;
        break;
    }
}

void main(void)
{
    START_TICKS();
    for (;;) {
#ifdef BUG
        seen = rounds; /* found here */
#else
        DISABLE();
        seen = rounds;
        ENABLE();
#endif
    }
}
