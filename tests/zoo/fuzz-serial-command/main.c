#include <stdint.h>
#include <8051.h>

uint8_t levels[4], mode;

static uint8_t receive(void)
{
    while (!RI)
        ;
    RI = 0;
    return SBUF;
}

void main(void)
{
    SCON = 0x90;
    for (;;) {
        if (receive() == 'L' && receive() == '=') {
            uint8_t channel = receive() - '0', level = receive();
#ifdef BUG
            if (channel <= 4)
#else
            if (channel < 4)
#endif
                levels[channel] = level;
        }
    }
}
