/* Correct code, of whose locals the debug files give a misleading picture. None of it may raise an alarm. */
#include <blessim.h>

volatile int seen;

struct sample {
    long values[3];
} samples;

void note(int first, int second, int third)
{
    if (first + second + third)
        seen++;
}

/* The record of the static comes after that of a local with no address. */
void count_calls(void)
{
    char i;
    static int calls = 1;

    for (i = 0; i < 3; i++)
        note(calls++, 0, 0);
}

/* On the STM8, the unused local is recorded where an argument is pushed. */
#pragma disable_warning 85
void pass_on(void)
{
    int unused;

    note(1, 2, seen + 1);
}

/* Only the larger struct of this tag is described. These locals are overlaid on the 8051, and those below are not. */
void hide_tag(void)
{
    volatile struct sample { char value; } own;

    own.value = 1;
    seen = own.value;
}

void hide_tag_and_call(void)
{
    volatile struct sample { char value; } own;

    own.value = 1;
    note(own.value, 0, 0);
}

void main(void)
{
    count_calls();
    pass_on();
    hide_tag();
    hide_tag_and_call();
    exit(seen != 2);
}
