#include "../_shared/tick.h"

volatile uint8_t mode;

void read_level(uint8_t *level)
{
    if (mode & 1)
        *level = mode;
}

void show(void)
{
#ifdef BUG
    uint8_t level;
#else
    uint8_t level = 0;
#endif
    read_level(&level);
    PORT = level; /* found here */
}

void main(void)
{
    for (;;) {
        mode++;
        show();
    }
}
