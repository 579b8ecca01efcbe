#include <stdint.h>
#include <8051.h>

__xdata uint8_t queue[8];
volatile __xdata uint8_t head, tail, count;

void serial_isr(void) __interrupt(4)
{
    if (RI) {
        RI = 0;
        queue[head++ & 7] = SBUF;
        count++;
    }
}

uint8_t take(void)
{
    uint8_t byte = queue[tail++ & 7];
#ifndef BUG
    ES = 0;
#endif
    count--;
    ES = 1;
    return byte;
}

void main(void)
{
    for (;;)
        ;
}
