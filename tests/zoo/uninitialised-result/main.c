#include "../_shared/tick.h"

uint16_t total(uint8_t *values, uint8_t count)
{
#ifdef BUG
    volatile uint16_t sum;
#else
    volatile uint16_t sum = 0;
#endif
    while (count--)
        sum += *values++;
    return sum;
} /* found here */

void main(void)
{
}
