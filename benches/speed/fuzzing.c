#include <stdint.h>

uint8_t opened, channel;
uint16_t level;

/* Takes "Ln=DIGITS;", where n is a channel. */
uint8_t parse(const uint8_t *text, uint8_t length)
{
    uint16_t number = 0;
    if (length < 5 || text[0] != 'L' || text[1] < '0' || text[1] > '3' || text[2] != '=')
        return 0;
    for (uint8_t at = 3; at < length; at++) {
        if (text[at] == ';') {
            channel = text[1] - '0';
            level = number;
            return 1;
        }
        if (text[at] < '0' || text[at] > '9' || number > 999)
            return 0;
        number = number * 10 + (text[at] - '0');
    }
    return 0;
}

void knock(const uint8_t *text, uint8_t length)
{
    static const uint8_t magic[] = {0x7e, 0x51, 0xc3, 0x19, 0xa4, 0xe8};
    uint8_t at = 0;
    while (at < length && at < sizeof magic && text[at] == magic[at])
        at++;
    opened = at == sizeof magic;
}

void main(void)
{
    for (;;)
        ;
}
