#include <stdint.h>
#include <string.h>

uint8_t sum;

void read_records(const uint8_t *data, uint8_t size)
{
    if (size < 4 || memcmp(data, "TLV1", 4) != 0)
        return;
    data += 4;
    size -= 4;
    while (size >= 2) {
        uint8_t length = data[1];
#ifndef BUG
        if (length > size - 2)
            return;
#endif
        size -= 2;
        for (data += 2; length > 0; length--, size--)
            sum += *data++;
    }
}

void main(void)
{
    for (;;)
        ;
}
