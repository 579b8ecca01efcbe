#include <stdint.h>

uint8_t registers[16], locked;

static uint16_t crc16(const uint8_t *data, uint8_t size)
{
    uint16_t crc = 0xffff;
    while (size--) {
        crc ^= *data++;
        for (uint8_t bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xa001 : crc >> 1;
    }
    return crc;
}

void request(const uint8_t *frame, uint8_t size)
{
    if (size < 6 || crc16(frame, size - 2) != (frame[size - 2] | frame[size - 1] << 8))
        return;
    if (frame[0] != 0x11 || frame[1] != 0x46)
        return;
#ifdef BUG
    if (frame[2] <= sizeof registers)
#else
    if (frame[2] < sizeof registers)
#endif
        registers[frame[2]] = frame[3];
}

void main(void)
{
    for (;;)
        ;
}
