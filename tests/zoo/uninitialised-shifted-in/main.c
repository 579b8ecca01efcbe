#include "../_shared/tick.h"

#ifdef BUG
#define BITS 15
#else
#define BITS 16
#endif

void receive(void)
{
    volatile uint16_t word;
    for (uint8_t n = 0; n < BITS; n++)
        word = word << 1 | P3_0;
    PORT = word >> 8; /* found here */
}

void main(void)
{
    for (;;)
        receive();
}
