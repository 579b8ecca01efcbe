#include <stdint.h>

int16_t average(int16_t a, int16_t b)
{
#ifdef BUG
    return (a + b) / 2;
#else
    return ((int32_t)a + b) / 2;
#endif
}

void main(void)
{
    for (;;)
        ;
}
