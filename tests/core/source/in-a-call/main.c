#include <stdint.h>

struct range { uint8_t low, high; };

volatile uint8_t sink;
uint8_t last = 99, level;

void use(uint8_t *bytes)
{
    sink = *bytes;
}

/* The small model overlays these locals, and one hides a global. */
uint8_t leaf(uint8_t first, uint8_t step)
{
    uint8_t steps[3];
    volatile uint8_t last;
    for (uint8_t n = 0; n < 3; n++)
        steps[n] = first + n * step;
    last = steps[2];
    sink = steps[sink & 1];
    return last;
}

/* The static array makes SDCC record wrong offsets for the frame. */
uint8_t outer(uint8_t first)
{
    uint8_t own[3] = {4, 5, 6};
    static uint8_t kept[2] = {8, 9};
    uint8_t end = leaf(first, 2);
    use(own);
    use(kept);
    return end + first;
}

/* On the Z80, the store to `level` is recorded under the `if`. */
void control(void)
{
    level = outer(1);
    if (level < 20)
        sink = 0;
}

struct range *limits(void)
{
    return 0;
}

void main(void)
{
    for (;;)
        ;
}
