#include <stdint.h>

#define TIM4_SR (*(volatile uint8_t *)0x5344)
#define TIM4_IER (*(volatile uint8_t *)0x5343)

volatile uint8_t queue[4], head, tail, sent;

void timer_isr(void) __interrupt(23)
{
    TIM4_SR = 0;
    if (tail != head)
        sent = queue[tail++ & 3];
}

void start(void)
{
    TIM4_IER = 1;
    __asm__("rim");
}

void put(uint8_t byte)
{
#ifdef BUG
    queue[head++ & 3] = byte;
#else
    queue[head & 3] = byte;
    head++;
#endif
}

void main(void)
{
    for (;;)
        ;
}
