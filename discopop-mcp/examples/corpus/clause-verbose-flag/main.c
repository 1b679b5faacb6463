// The loop prints only under a flag that is off, so it can run in parallel whenever that is so.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  int verbose = argc > 2, lines = 0;
  double low = 1e9;
  for (int i = 0; i < n; i++) {
    double y = wave(i * 0.01);
    if (verbose) printf("%d: %g\n", ++lines, y);
    low = fmin(low, y);
  }
  printf("low %.9g\n", low);
  return 0;
}
