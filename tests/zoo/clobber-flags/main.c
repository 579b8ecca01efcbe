#include "../_shared/tick.h"

volatile uint8_t ticks;

void tick(void) __naked
{
#ifndef BUG
    __asm__("push af");
#endif
    __asm__("push hl\n ld hl,#_ticks\n inc (hl)\n pop hl");
#ifndef BUG
    __asm__("pop af");
#endif
    __asm__("ei\n reti"); /* found here */
}

void main(void)
{
    START_TICKS();
    for (;;) {
        PORT += ticks;
    }
}
