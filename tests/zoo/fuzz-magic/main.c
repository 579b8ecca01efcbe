#include <stdint.h>

uint8_t unlocked, frames;

void parse(const __xdata uint8_t *frame, uint8_t length)
{
    if (length < 6 || frame[0] != 0x7e || frame[1] != 'S' || frame[2] != 'V' || frame[3] != 'C')
        return;
    frames++;
#ifdef BUG
    if (frame[4] == 0xc3 && frame[5] == 0x19)
        unlocked = 1;
#endif
}

void main(void)
{
    for (;;)
        ;
}
