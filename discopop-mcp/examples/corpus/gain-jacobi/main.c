// A stencil whose two sweeps pay best together.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 10;
  double *a = malloc(n * n * sizeof *a), *b = calloc(n * n, sizeof *b), sum = 0;
  for (int i = 0; i < n * n; i++) a[i] = i % 17;
  for (int step = 0; step < 3 + n * n / 120; step++) { // serial
    for (int i = 1; i < n - 1; i++) {
      for (int j = 1; j < n - 1; j++) {
        b[i * n + j] = 0.2 * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
      }
    }
    for (int i = 1; i < n - 1; i++) {
      for (int j = 1; j < n - 1; j++) {
        a[i * n + j] = 0.2 * (b[i * n + j] + b[i * n + j - 1] + b[i * n + j + 1] + b[(i - 1) * n + j] + b[(i + 1) * n + j]);
      }
    }
  }
  for (int i = 0; i < n * n; i++) sum += a[i] * (i % 5);
  printf("checksum %.9g\n", sum);
  return 0;
}
