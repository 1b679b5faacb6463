// A minimum, which DiscoPoP offers as reduction(max).
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double smallest(const double *a, int n) {
  double x = 1e30;
  for (int i = 0; i < n; i++) {
    x = fmin(x, a[i]);
  }
  return x;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double *a = malloc(n * sizeof *a), total = 0;
  for (int i = 0; i < n; i++) a[i] = 2 + sin(i * 0.37);
  for (int pass = 0; pass < 3 + n / 100; pass++) { // serial
    a[pass] *= 0.5;
    total += smallest(a, n);
  }
  printf("total %.9g\n", total);
  return 0;
}
