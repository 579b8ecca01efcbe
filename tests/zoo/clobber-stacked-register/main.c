#include "../_shared/tick.h"

volatile uint8_t ticks;

void tick(void) TICK_HANDLER __naked
{
#ifndef BUG
    __asm__("sub sp,#4");
#endif
    __asm__("clr 0x5342\n ld a,#0x55\n ld (3,sp),a\n inc _ticks");
#ifndef BUG
    __asm__("addw sp,#4");
#endif
    __asm__("iret"); /* found here */
}

void main(void)
{
    START_TICKS();
    for (;;) {
        PORT += ticks;
    }
}
