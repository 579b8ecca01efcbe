#include <stdint.h>
#include <string.h>

volatile uint8_t level;

static void ramp(uint8_t step)
{
#ifndef BUG
    if (step == 0)
        return;
#endif
    for (level = 0; level < 100; level += step)
        ;
}

void command(const char *name, uint8_t argument)
{
    if (strcmp(name, "AT+OFF") == 0)
        level = 0;
    else if (strcmp(name, "AT+LEVEL") == 0)
        level = argument;
    else if (strcmp(name, "AT+RAMP") == 0)
        ramp(argument & 15);
}

void main(void)
{
    for (;;)
        ;
}
