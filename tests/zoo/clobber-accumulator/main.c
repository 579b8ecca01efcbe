#include "../_shared/tick.h"

volatile uint8_t ticks;

void tick(void) TICK_HANDLER __naked
{
#ifndef BUG
    __asm__("push acc");
#endif
    __asm__("mov a,_ticks\n inc a\n mov _ticks,a");
#ifndef BUG
    __asm__("pop acc");
#endif
    __asm__("reti"); /* found here */
}

void main(void)
{
    START_TICKS();
    for (;;) {
        PORT += ticks;
    }
}
