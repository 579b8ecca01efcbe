#include "../_shared/tick.h"

const uint8_t steps[256] = {1, 2, 4, 8};
volatile uint8_t choice;

void pick(uint8_t *pair)
{
    pair[0] = choice;
#ifndef BUG
    pair[1] = choice + 1;
#endif
}

void step(void)
{
    uint8_t pair[2];
    pick(pair);
    choice = steps[pair[0]];
    choice = steps[pair[1]]; /* found here */
}

void main(void)
{
    for (;;) {
        step();
    }
}
