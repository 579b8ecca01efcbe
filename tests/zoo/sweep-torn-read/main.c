#include <stdint.h>
#include <8051.h>

volatile uint16_t ticks;

void timer_isr(void) __interrupt(1)
{
    ticks++;
}

uint16_t get_ticks(void)
{
#ifdef BUG
    return ticks;
#else
    uint16_t copy;
    ET0 = 0;
    copy = ticks;
    ET0 = 1;
    return copy;
#endif
}

void main(void)
{
    for (;;)
        ;
}
