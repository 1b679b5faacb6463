#include <stdio.h>
#include "util.h"

int calls;
static int util_state;

void record(double *into, double v)
{
    calls++;
    *into = v;
}

static void step(void)
{
    util_state++;
}

static void say(int n)
{
    printf("size %d\n", n);
}

void announce(int n)
{
    step();
    say(n);
}
