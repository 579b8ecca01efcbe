#include <stdint.h>

#define TIM4_SR (*(volatile uint8_t *)0x5342)
#define TIM4_IER (*(volatile uint8_t *)0x5341)

volatile uint32_t limit = 0x0000ffff, seen;

void timer_isr(void) __interrupt(23)
{
    TIM4_SR = 0;
    seen = limit;
}

void start(void)
{
    TIM4_IER = 1;
    __asm__("rim");
}

void set_limit(uint32_t value)
{
#ifndef BUG
    TIM4_IER = 0;
#endif
    limit = value;
    TIM4_IER = 1;
}

void main(void)
{
    for (;;)
        ;
}
