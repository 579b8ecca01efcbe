#include "../_shared/tick.h"

const uint8_t keys[] = {3, 5, 8};
volatile uint8_t key;

void look_up(void)
{
#ifdef BUG
    volatile uint8_t found;
#else
    volatile uint8_t found = 0xff;
#endif
    for (uint8_t i = 0; i < sizeof keys; i++)
        if (keys[i] == key)
            found = i;
    PORT = found; /* found here */
}

void main(void)
{
    for (;;) {
        look_up();
    }
}
