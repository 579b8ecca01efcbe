#include "../_shared/tick.h"

__sfr __at(0xda) CCAPM0;
__sfr __at(0xdb) CCAPM1;
__sbit __at(0xde) CR;
__sbit __at(0xd8) CCF0;

/* Each flag of the PCA has an enable bit, and its interrupt has no other. */
#define ECCF 1
#ifdef BUG
#define MODULE CCAPM1
#else
#define MODULE CCAPM0
#endif

volatile uint16_t edges, seen;

void capture(void) __interrupt(7)
{
    CCF0 = 0;
    edges += 0x0101;
}

void main(void)
{
    CCAPM0 = 0x30 | ECCF;
    CR = EA = 1;
    for (;;) {
        MODULE &= ~ECCF;
        seen = edges; /* found here */
        CCAPM0 |= ECCF;
    }
}
