// A histogram behind a file-static pointer, which needs an array section of a local copy.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BINS 16
static long *counts;

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  counts = calloc(BINS, sizeof *counts);
  for (int i = 0; i < n; i++) {
    int bin = (int)fmin(fabs(wave(i * 0.37)), BINS - 1);
    counts[bin]++;
  }
  for (int bin = 0; bin < BINS; bin++) printf("%d: %ld\n", bin, counts[bin]);
  return 0;
}
