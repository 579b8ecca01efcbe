/* Two tasks take turns at each tick. No sanitizer may object to that. */
#include <blessim.h>
#include "../_shared/tick.h"

struct task {
    uint16_t sp;
    uint16_t sum;
    uint8_t laps;
} tasks[2];
struct task *volatile running = tasks;
uint16_t switched_sp;

void choose(void)
{
    ACKNOWLEDGE();
    running->sp = switched_sp;
    running = running == tasks ? tasks + 1 : tasks;
    switched_sp = running->sp;
}

void work(void);

#if defined(__SDCC_mcs51)
__idata uint8_t stack[64];

void tick(void) TICK_HANDLER __naked
{
    __asm__("push psw\n push acc\n push b\n push dpl\n push dph\n push _bp\n"
            "push 0\n push 1\n push 2\n push 3\n push 4\n push 5\n push 6\n push 7\n"
            "mov _switched_sp,sp\n lcall _choose\n mov sp,_switched_sp\n"
            "pop 7\n pop 6\n pop 5\n pop 4\n pop 3\n pop 2\n pop 1\n pop 0\n"
            "pop _bp\n pop dph\n pop dpl\n pop b\n pop acc\n pop psw\n reti");
}

#define PREPARE() (*(__idata uint16_t *)stack = (uint16_t)work, tasks[1].sp = (uint8_t)stack + 15)

#elif defined(__SDCC_stm8)
uint8_t stack[64];

void tick(void) TICK_HANDLER __naked
{
    __asm__("ldw x,sp\n ldw _switched_sp,x\n call _choose\n ldw x,_switched_sp\n ldw sp,x\n iret");
}

#define PREPARE() (*(uint16_t *)(stack + 62) = (uint16_t)work, stack[55] = 0x20, tasks[1].sp = (uint16_t)(stack + 54))

#else
uint16_t stack[40];

void tick(void) __naked
{
    __asm__("push af\n push bc\n push de\n push hl\n push ix\n push iy\n"
            "ld (_switched_sp),sp\n call _choose\n ld sp,(_switched_sp)\n"
            "pop iy\n pop ix\n pop hl\n pop de\n pop bc\n pop af\n ei\n reti");
}

#define PREPARE() (stack[38] = (uint16_t)work, tasks[1].sp = (uint16_t)(stack + 32))
#endif

void fill(uint8_t *values, uint8_t first)
{
    for (uint8_t i = 0; i < 4; i++)
        values[i] = first + i;
}

void work(void)
{
    for (;;) {
        uint8_t values[4];
        fill(values, running->laps);
        running->sum += values[0] + values[3];
        if (running->laps < 100)
            running->laps++;
        if (tasks[0].laps == 100 && tasks[1].laps == 100)
            exit(0);
    }
}

void main(void)
{
    PREPARE();
    START_TICKS();
    work();
}
