#include <math.h>

static long calls;

double evaluate(double x) {
  calls++;
  return exp(sin(x)) * log(2 + cos(x)) + cbrt(x);
}

long evaluations(void) { return calls; }
