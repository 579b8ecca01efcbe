#include <stdint.h>

static const char *at;

static uint8_t group(uint8_t depth)
{
    volatile uint8_t name[8], items = 0;
    name[0] = *at;
#ifndef BUG
    if (depth > 8)
        return 0;
#endif
    while (*at != 0 && *at != ')')
        items += *at++ == '(' ? group(depth + 1) : 1;
    if (*at == ')')
        at++;
    return items;
}

uint8_t count_items(const char *text)
{
    at = text;
    return group(0);
}

void main(void)
{
    for (;;)
        ;
}
