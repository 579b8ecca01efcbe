#include <stdint.h>
#include <8051.h>

volatile uint16_t speed = 7, gain = 9, output;

void timer_isr(void) __interrupt(1)
{
    output = speed * gain;
}

uint16_t area(uint16_t width, uint16_t height)
{
    uint16_t product;
#ifndef BUG
    EA = 0;
#endif
    product = width * height;
    EA = 1;
    return product;
}

void main(void)
{
    for (;;)
        ;
}
