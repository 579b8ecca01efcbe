#include "../_shared/tick.h"

volatile uint8_t ticks;
volatile uint8_t other;

void tick(void) TICK_HANDLER __naked
{
#ifndef BUG
    __asm__("push dpl\n push dph");
#endif
    __asm__("push acc\n mov dptr,#_ticks\n movx a,@dptr\n inc a\n movx @dptr,a\n pop acc");
#ifndef BUG
    __asm__("pop dph\n pop dpl");
#endif
    __asm__("reti"); /* found here */
}

void main(void)
{
    START_TICKS();
    for (;;) {
        PORT = other;
    }
}
