// Indices repeat, and the last writer must win.
#include <stdio.h>
#include <stdlib.h>

static void scatter(int *x, const int *idx, int n) {
  for (int i = 0; i < n; i++) { // serial
    x[idx[i]] = i;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  int *x = calloc(n, sizeof *x), *idx = malloc(n * sizeof *idx);
  for (int i = 0; i < n; i++) idx[i] = (int)(i * 7919L % (n / 3));
  for (int pass = 0; pass < 2 + n / 100; pass++) scatter(x, idx, n);
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ x[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
