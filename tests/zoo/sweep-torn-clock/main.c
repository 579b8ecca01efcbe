#include <stdint.h>

volatile uint8_t minutes, seconds;

void tick_isr(void) __critical __interrupt(0)
{
    if (++seconds == 60) {
        seconds = 0;
        minutes++;
    }
}

/* The start-up code has only a return at the vector of mode 1. */
void start(void)
{
    *(uint8_t *)0x38 = 0xc3;
    *(void (**)(void))0x39 = tick_isr;
    __asm__("im 1");
    __asm__("ei");
}

uint16_t uptime(void)
{
    uint8_t m, s;
#ifdef BUG
    m = minutes;
    s = seconds;
#else
    do {
        m = minutes;
        s = seconds;
    } while (m != minutes);
#endif
    return m * 60 + s;
}

void main(void)
{
    for (;;)
        ;
}
