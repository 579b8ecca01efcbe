#include "../_shared/tick.h"

__xdata __at(0x400) uint8_t history[8];

void main(void)
{
    uint8_t i;
#ifndef BUG
    for (i = 0; i < 8; i++)
        history[i] = 0;
#endif
    for (i = 0;; i++)
        PORT = history[i & 7]; /* found here */
}
