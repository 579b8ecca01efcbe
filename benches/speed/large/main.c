/* A large, branchy program: a BASIC interpreter and a protocol stack, alone or in turns. It also builds for the host. */
#include <blessim.h>
#include <stdint.h>

#ifndef NO_BASIC
#include "basic.c"
#endif
#ifndef NO_NETWORK
#include "network.c"
#endif

#ifndef ROUNDS
#define ROUNDS 2
#endif

/* The benchmark patches this, to set the length of a run without building again. */
const volatile uint16_t rounds = ROUNDS;

int main(void)
{
    for (uint16_t round = 1; round <= rounds; round++) {
#ifndef NO_BASIC
        basic_round(round == rounds);
#endif
#ifndef NO_NETWORK
        network_round(round == rounds);
#endif
    }
    exit(0);
}
