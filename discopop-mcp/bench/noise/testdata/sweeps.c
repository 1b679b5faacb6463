// Two sweeps over n cells, repeated until the work is always the same. Parallel loops
// make it slower for a small n and faster for a large one.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), sum = 0;
  for (int i = 0; i < n; i++) a[i] = b[i] = i % 17;
  for (int step = 0; step < 100000000 / n; step++) {
    for (int i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1]) / (2 + 1e-9 * a[i]);
    for (int i = 1; i < n - 1; i++) a[i] = (b[i - 1] + b[i + 1]) / (2 + 1e-9 * b[i]);
  }
  for (int i = 0; i < n; i++) sum += a[i];
  printf("%.6f\n", sum);
  free(a);
  free(b);
}
