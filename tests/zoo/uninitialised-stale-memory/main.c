#include "../_shared/tick.h"

volatile uint8_t is_there;

uint8_t measure(uint16_t *value)
{
    if (!is_there)
        return 0;
    *value = 500;
    return 1;
}

void regulate(void)
{
    uint16_t value;
#ifdef BUG
    measure(&value);
#else
    if (!measure(&value))
        return;
#endif
    if (value > 300) /* found here */
        PORT = 1;
}

void main(void)
{
    for (;;) {
        is_there = !is_there;
        regulate();
    }
}
