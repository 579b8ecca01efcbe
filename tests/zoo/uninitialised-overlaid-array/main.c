#include "../_shared/tick.h"

#ifdef BUG
#define FILLED 3
#else
#define FILLED 4
#endif

volatile __bit is_busy;
volatile uint8_t turn;

void clear(void)
{
    volatile uint8_t zeros[4] = {0};
    PORT = zeros[turn & 3];
}

void send(void)
{
    uint8_t frame[4];
    while (is_busy)
        ;
    for (uint8_t n = 0; n < FILLED; n++)
        frame[n] = turn;
    PORT = frame[turn & 3]; /* found here */
}

void main(void)
{
    for (;;) {
        clear();
        send();
        turn++;
    }
}
