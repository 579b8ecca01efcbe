#include "../_shared/tick.h"

volatile uint8_t mode;

#pragma nooverlay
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
        show();
        mode++;
    }
}
