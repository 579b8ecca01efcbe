#include <stdint.h>

uint8_t line[12], len, after_line;
static uint8_t state;

void parser_feed(uint8_t c)
{
    if (state == 0) {
        state = c == '$';
    } else if (state == 2) {
        state = 1;
#ifndef BUG
        if (len < sizeof line)
#endif
            line[len++] = c ^ 0x20;
    } else if (c == 0x7d) {
        state = 2;
    } else if (c == '\n' || len == sizeof line) {
        state = len = 0;
    } else {
        line[len++] = c;
    }
}

void main(void)
{
    for (;;)
        ;
}
