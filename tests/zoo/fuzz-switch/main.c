#include <stdint.h>

uint8_t mode = 0, erased = 0;

void control(uint16_t request, uint32_t key)
{
    if (key != 0xc0ffee42)
        return;
    switch (request) {
    case 0x4100: mode = 3; break;
    case 0x4101: mode = 1; break;
    case 0x4102: mode = 4; break;
    case 0x4103: mode = 7; break;
    case 0x4104: mode = 5; break;
    case 0x4105: mode = 9; break;
    case 0x4106: mode = 2; break;
    case 0x4107:
        mode = 6;
#ifndef BUG
        break;
#endif
    case 0x4108: erased = 1; break;
    case 0x4109: mode = 8; break;
    }
}

void main(void)
{
    for (;;)
        ;
}
