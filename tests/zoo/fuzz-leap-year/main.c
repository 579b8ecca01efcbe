#include <stdint.h>

uint8_t days_in(uint16_t year, uint8_t month)
{
    if (month != 2)
        return 30 + ((month + (month >> 3)) & 1);
#ifdef BUG
    return 28 + (year % 4 == 0);
#else
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
#endif
}

void main(void)
{
    for (;;)
        ;
}
