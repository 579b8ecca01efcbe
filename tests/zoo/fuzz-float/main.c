#include <stdint.h>

uint8_t duty_of(float percent)
{
#ifdef BUG
    return (uint16_t)(percent * 2.56f + 0.5f);
#else
    return (uint16_t)(percent * 2.55f + 0.5f);
#endif
}

void main(void)
{
    for (;;)
        ;
}
