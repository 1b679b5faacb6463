// Prints only its timing, so nothing but a race check can see the dependence.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

volatile double sink;

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  double *a = calloc(n + 2, sizeof *a);
  clock_t start = clock();
  for (int i = 0; i < n; i++) { // serial
    a[i] = a[i + 2] * 0.5 + sin(i) * exp(cos(i)) * log(i + 1.0);
  }
  sink = a[n / 2];
  printf("time %f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
