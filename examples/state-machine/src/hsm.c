#include "washer.h"

#include <stdbool.h>
#include <stddef.h>

#define DEEPEST 4

state_t hsm_state, hsm_named;

static state_t parent_of(state_t state)
{
    state(ASK_PARENT);
    return hsm_named;
}

static bool is_inside(state_t state, state_t outer)
{
    while (state && state != outer)
        state = parent_of(state);
    return state == outer;
}

static void hsm_exit(state_t state)
{
    state(EXIT);
    hsm_state = parent_of(state);
}

static void hsm_enter(state_t state)
{
    hsm_state = state;
    state(ENTRY);
}

/* Enters each state from the present one down to the target. */
static void descend(state_t target)
{
    state_t path[DEEPEST];
    uint8_t depth = 0;
    for (; target != hsm_state; target = parent_of(target))
        path[depth++] = target;
    while (depth)
        hsm_enter(path[--depth]);
}

static void hsm_initial(state_t from, state_t to)
{
    hsm_state = from; /* no-mutate: it is the present state already, and is passed for a spy to see. */
    descend(to);
}

static void settle(void)
{
    while (hsm_state(INIT) == TRANSITION)
        hsm_initial(hsm_state, hsm_named);
}

/* A transition to an ancestor or a descendant does not leave the outer state; one to itself does. */
static void hsm_transition(state_t source, state_t target)
{
    while (hsm_state != source)
        hsm_exit(hsm_state);
    if (source == target)
        hsm_exit(source);
    while (!is_inside(target, hsm_state))
        hsm_exit(hsm_state);
    descend(target);
    settle();
}

void hsm_start(state_t top)
{
    hsm_state = NULL;
    descend(top);
    settle();
}

void hsm_dispatch(signal_t signal)
{
    for (state_t state = hsm_state; state; state = hsm_named) {
        reply_t reply = state(signal);
        if (reply == TRANSITION)
            hsm_transition(state, hsm_named);
        if (reply != PASS)
            return;
    }
}
