/* Computes under TIM4's interrupt, at 4 kHz. */
#include "scramble.h"

volatile unsigned ticks;
unsigned crc;
unsigned char data[256];

#define REGISTER(address) (*(volatile unsigned char *)(address))

void tick(void) __interrupt(23)
{
    REGISTER(0x5342) = 0;
    ticks++;
}

void main(void)
{
    /* 16 MHz, divided by 16 and by 250. */
    REGISTER(0x50c6) = 0;
    REGISTER(0x5345) = 4;
    REGISTER(0x5346) = 249;
    REGISTER(0x5341) = 1;
    REGISTER(0x5340) = 1;
    __asm__("rim");
    for (unsigned long round = 0; round < ROUNDS; round++) {
        SCRAMBLE(crc, data);
    }
    /* It stops only if the interrupt has come. */
    while (!ticks) {}
    REGISTER(0x7fff) = 's';
}
