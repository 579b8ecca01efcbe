#include "../_shared/tick.h"

volatile uint8_t mode;

void blink(uint8_t on, uint8_t off)
{
    PORT = mode & 1 ? on : off;
}

void show(void)
{
#ifdef BUG
    volatile uint8_t level;
#else
    volatile uint8_t level = 0;
#endif
    if (mode & 1)
        level = mode >> 1;
    if (level > 3) /* found here */
        PORT = 1;
}

void main(void)
{
    for (;;) {
        blink(1, 2);
        show();
        mode++;
    }
}
