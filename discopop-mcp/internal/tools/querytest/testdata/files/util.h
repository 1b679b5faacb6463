#ifndef UTIL_H
#define UTIL_H

extern int calls;

static inline double clamp(double v)
{
    return v > 100 ? 100 : v;
}

void record(double *into, double v);
void announce(int n);
double work(double *v, int n);

#endif
