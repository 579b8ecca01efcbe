#include "../_shared/tick.h"

struct job {
    uint8_t ready : 1, urgent : 1;
    uint16_t spare;
};

struct job last;

void prepare(struct job *job)
{
    job->ready = 1;
#ifndef BUG
    job->urgent = 0;
#endif
}

/* To copy the bits and the member that nothing writes is no fault. */
void work(void)
{
    struct job job;
    prepare(&job);
    last = job;
    if (last.ready)
        PORT = 1;
    if (last.urgent) /* found here */
        PORT = 2;
}

void main(void)
{
    for (;;) {
        work();
    }
}
