#include "../_shared/tick.h"

volatile uint8_t ticks;

void tick(void) TICK_HANDLER __naked
{
#ifndef BUG
    __asm__("push psw");
#endif
    __asm__("setb rs0\n mov r7,_ticks\n inc r7\n mov _ticks,r7");
#ifndef BUG
    __asm__("pop psw");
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
