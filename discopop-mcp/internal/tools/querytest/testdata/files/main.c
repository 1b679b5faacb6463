#include <stdio.h>
#include <stdlib.h>
#include "util.h"

static int main_state;

double work(double *v, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        v[i] = clamp(i * 0.5);
    for (int i = 0; i < n; i++)
        sum += v[i];
    return sum;
}

static void step(void)
{
    main_state++;
}

static void show(double v)
{
    printf("%g\n", v);
}

static void finish(double v)
{
    show(v);
}

static void keep(double *slot, double v)
{
    record(slot, v);
}

static void greet(int n)
{
    announce(n);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 16;
    double *v = malloc(n * sizeof *v);
    double kept = 0;
    greet(n);
    step();
    keep(&kept, work(v, n));
    for (int i = 0; i < 8; i++)
        record(&v[i], i);
    finish(kept + calls + main_state);
    free(v);
    return 0;
}
