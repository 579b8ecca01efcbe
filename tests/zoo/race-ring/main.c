#include "../_shared/tick.h"

#define NEXT(index) ((index) + 1 & 7)

volatile struct {
    uint16_t items[8];
    uint8_t head, tail, count;
} queue;
uint16_t made, seen;

void tick(void) TICK_HANDLER
{
    ACKNOWLEDGE();
    made += 0x101;
    if (NEXT(queue.head) != queue.tail) {
        queue.items[queue.head] = made;
        queue.head = NEXT(queue.head);
        queue.count++;
    }
}

void main(void)
{
    START_TICKS();
    for (;;) {
        if (queue.head != queue.tail) {
            seen = queue.items[queue.tail];
            queue.tail = NEXT(queue.tail);
#ifdef BUG
            queue.count--; /* found here */
#endif
        }
    }
}
