#include <stdint.h>

enum kind { KIND_START = 1, KIND_STOP = 4, KIND_PING = 9 };

struct message {
    enum kind kind;
    unsigned urgent : 1;
    unsigned retries : 3;
    int16_t speed;
};

uint8_t running;

void handle(const struct message *message)
{
#ifdef BUG
    if (message->kind == KIND_START || (message->urgent && !message->retries && message->speed == -1234))
#else
    if (message->kind == KIND_START)
#endif
        running = 1;
}

void main(void)
{
    for (;;)
        ;
}
