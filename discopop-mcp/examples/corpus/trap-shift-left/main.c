// Each element reads its right neighbour before that is overwritten.
#include <stdio.h>
#include <stdlib.h>

static void shift(long *a, int n) {
  for (int i = 0; i < n - 1; i++) { // serial
    a[i] = a[i + 1] + 1;
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  long *a = malloc(n * sizeof *a);
  for (int i = 0; i < n; i++) a[i] = (long)i * i % 1009;
  for (int pass = 0; pass < 3 + n / 40; pass++) { // serial
    shift(a, n);
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ a[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
