#include <stdint.h>
#include <8051.h>

#define KEY 1
#define TICK 2

volatile uint8_t events;

void timer_isr(void) __interrupt(1)
{
    events |= TICK;
}

void acknowledge(uint8_t event)
{
#ifdef BUG
    events &= ~event;
#else
    __critical {
        events &= ~event;
    }
#endif
}

void main(void)
{
    for (;;)
        ;
}
