// A dense matrix product.
#include <stdio.h>
#include <stdlib.h>

static void multiply(double *c, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 10;
  double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b), *c = malloc(n * n * sizeof *c);
  for (int i = 0; i < n * n; i++) {
    a[i] = i % 7 - 3;
    b[i] = i % 11 * 0.25;
  }
  multiply(c, a, b, n);
  n *= n;
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ (long)(4 * c[i])) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
