// A filter with memory, called through a function pointer.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double low_pass(double x) {
  static double level;
  level += 0.001 * (x - level);
  return level;
}

static void map(int *out, int n, double (*filter)(double)) {
  for (int i = 0; i < n; i++) { // serial
    out[i] = (int)(1e6 * filter(exp(sin(i * 0.01)) + cos(i) * atan(i)));
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  int *out = malloc(n * sizeof *out);
  map(out, n, low_pass);
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ out[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
