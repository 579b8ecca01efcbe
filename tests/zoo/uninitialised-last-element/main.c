#include "../_shared/tick.h"

#ifdef BUG
#define FILLED 3
#else
#define FILLED 4
#endif

void send(void)
{
    uint8_t frame[4], i, sum = 0;
    for (i = 0; i < FILLED; i++)
        frame[i] = i * 3;
    for (i = 0; i < 4; i++)
        sum += frame[i];
    PORT = sum; /* found here */
}

void main(void)
{
    for (;;) {
        send();
    }
}
