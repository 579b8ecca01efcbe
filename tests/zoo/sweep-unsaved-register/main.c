#include <stdint.h>

volatile uint16_t ticks;

void tick_isr(void) __naked
{
    __asm
#ifndef BUG
    push hl
#endif
    ld hl, (_ticks)
    inc hl
    ld (_ticks), hl
#ifndef BUG
    pop hl
#endif
    ei
    reti
    __endasm;
}

/* The start-up code has only a return at the vector of mode 1. */
void start(void)
{
    *(uint8_t *)0x38 = 0xc3;
    *(void (**)(void))0x39 = tick_isr;
    __asm__("im 1");
    __asm__("ei");
}

uint16_t triple(uint16_t n)
{
    return n * 3;
}

void main(void)
{
    for (;;)
        ;
}
