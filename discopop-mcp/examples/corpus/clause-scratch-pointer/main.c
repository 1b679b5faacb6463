// Each row goes through a work buffer that the caller allocated.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

static void smooth(int n, double *work, double *out) {
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n; k++) work[k] = wave(i + 0.01 * k);
    out[i] = 0;
    for (int k = 0; k < n; k++) out[i] += work[k] * work[k] / (k + 1);
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  double *work = malloc(n * sizeof *work), *out = malloc(n * sizeof *out);
  smooth(n, work, out);
  printf("%.9g %.9g %.9g\n", out[0], out[n / 2], out[n - 1]);
  return 0;
}
